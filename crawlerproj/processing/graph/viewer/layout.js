// Chooses the links to draw and places the nodes. Nodes are numbers, the most central first.
"use strict";

// Returns the pairs that show a site's structure. Navigation joins everything to everything, so
// a pair is scored by the share of neighbours that its nodes have in common, navigation aside.
function backbone(targets) {
  const size = targets.length;
  const near = targets.map(() => new Map());
  targets.forEach((list, a) => list.forEach(b => {
    near[a].set(b, (near[a].get(b) ?? 0) + 1);
    near[b].set(a, near[a].get(b));
  }));
  const everywhere = near.map(others => others.size > Math.max(20, size / 4));
  const local = near.map(others => [...others.keys()].filter(n => !everywhere[n]));
  const pairs = [];
  near.forEach((others, a) => others.forEach((ways, b) => {
    if (a > b) return;
    const navigation = everywhere[a] || everywhere[b];
    const common = navigation ? 0 : local[a].filter(n => near[b].has(n)).length;
    const strength = ways * ways * (1 + common) / Math.min(others.size, near[b].size);
    pairs.push({ a, b, navigation, strength, mutual: ways > 1 });
  }));
  pairs.sort((p, q) => p.navigation - q.navigation || q.strength - p.strength);

  // Keep the strongest spanning forest, and links that join its loose ends.
  const group = targets.map((_, n) => n), kept = targets.map(() => 0);
  const find = n => {
    while (group[n] !== n) n = group[n] = group[group[n]];
    return n;
  };
  return pairs.filter(pair => {
    const { a, b } = pair;
    pair.spans = find(a) !== find(b);
    const second = pair.mutual && !pair.navigation && Math.max(kept[a], kept[b]) < 2;
    if (!pair.spans && !second) return false;
    group[find(a)] = find(b);
    kept[a]++;
    kept[b]++;
    return true;
  });
}

// Orders the forest's nodes depth first, so that related nodes are next to each other.
function walk(size, pairs) {
  const near = Array.from({ length: size }, () => []), seen = new Set();
  for (const { a, b } of pairs.filter(pair => pair.spans)) {
    near[a].push(b);
    near[b].push(a);
  }
  const visit = n => {
    if (seen.has(n)) return;
    seen.add(n);
    near[n].forEach(visit);
  };
  near.forEach((_, n) => visit(n));
  return [...seen];
}

// Runs a force layout on typed arrays, because Cytoscape's own is slow at 1,000 nodes.
function forcePositions(radii, pairs) {
  const size = radii.length, ROUNDS = 120, REPULSION = 160, GRAVITY = 0.3;
  const [x, y, dx, dy] = Array.from({ length: 4 }, () => new Float64Array(size));
  const radius = Float64Array.from(radii);
  walk(size, pairs).forEach((n, place) => {
    const angle = 2 * Math.PI * place / size, far = Math.sqrt(size) * (14 + place * 7 % 11);
    [x[n], y[n]] = [far * Math.cos(angle), far * Math.sin(angle)];
  });
  for (let round = 0; round < ROUNDS; round++) {
    for (let a = 0; a < size; a++) {
      dx[a] = -GRAVITY * x[a];
      dy[a] = -GRAVITY * y[a];
      for (let b = 0; b < a; b++) {
        const h = x[a] - x[b], v = y[a] - y[b], square = h * h + v * v + 0.01;
        const room = radius[a] + radius[b] + 4;
        let push = REPULSION / square;
        if (square < room * room) push += 25 * (room / Math.sqrt(square) - 1);
        dx[a] += h * push; dy[a] += v * push;
        dx[b] -= h * push; dy[b] -= v * push;
      }
    }
    for (const { a, b, navigation } of pairs) {
      const h = x[a] - x[b], v = y[a] - y[b], length = Math.hypot(h, v) + 0.01;
      const stiffness = navigation ? 0.1 : size > 60 ? 4 : 1;
      const pull = stiffness * (1 - (radius[a] + radius[b] + 12) / length);
      dx[a] -= h * pull; dy[a] -= v * pull;
      dx[b] += h * pull; dy[b] += v * pull;
    }
    const most = 0.5 + 3 * Math.sqrt(size) * (1 - round / ROUNDS) ** 3;
    for (let n = 0; n < size; n++) {
      const step = Math.min(0.5, most / Math.hypot(dx[n], dy[n]));
      x[n] += dx[n] * step;
      y[n] += dy[n] * step;
    }
  }
  const scale = Math.max(1, 5 / size ** 0.35); // Few nodes leave room for labels and arrows.
  return radii.map((_, n) => ({ x: x[n] * scale, y: y[n] * scale }));
}

// Places a few nodes on one circle, and many on rings with the most central innermost.
function circularPositions(radii, pairs) {
  const size = radii.length, positions = [], turn = [];
  walk(size, pairs).forEach((n, place) => { turn[n] = place; });
  for (let first = 0, far = 0; first < size;) {
    const room = 2 * radii[first] + 6;
    far = size <= 60 ? Math.max(130, size * room / 5) : far + room * (first ? 2 : 1.5);
    const count = Math.min(size - first, Math.floor(2 * Math.PI * far / room));
    const ring = Array.from({ length: count }, (_, n) => first + n);
    ring.sort((a, b) => turn[a] - turn[b]).forEach((n, place) => {
      const angle = 2 * Math.PI * place / count;
      positions[n] = { x: far * Math.sin(angle), y: -far * Math.cos(angle) };
    });
    first += count;
  }
  return positions;
}
