// Shows a URL in its own script, where that cannot mislead. Links keep the exact URL.
// The link graph's page includes this file too, so it imports nothing.

const SHOWN_IN_PATHS = /[[\p{L}\p{M}\p{N}\p{P}\p{Extended_Pictographic}]--\p{Default_Ignorable_Code_Point}]/v;
const ESCAPED_CHARACTER = /%[CD][\dA-F]%[89AB][\dA-F]|%E[\dA-F](?:%[89AB][\dA-F]){2}|%F[0-4](?:%[89AB][\dA-F]){3}/gi;
// Next to Latin letters, these read as a slash, a dot or a hyphen.
const BESIDE_LATIN = /[a-z\d]\.?[ノソゾン丿乀乁丶ヽ]|[a-z][ー一]|[ノ丿乀乁丶ヽ][a-z]/;

// A label of a host must keep to one of these alphabets. Each has the top-level domains at which
// it is at home, and the letters that can pass for Latin ones or for punctuation.
const ALPHABETS = [
  ["a-zß-öø-ÿā-ĭįĵ-ķĺ-ľłń-ňō-žșț", "", ""],
  ["a-zà-öù-ýăđĩũơưạ-ỹ", "vn", "\\p{L}"],
  ["а-џґғқңүұһәө", "ru su ua by bg kz kg mk mn rs", "абвгезкмнопрстухчшъыьюяёѕіїјһү"],
  ["ά-ώΐ", "gr cy", "αάβγεηιίκμνοόρστυύχω"],
  ["ա-ֆ", "am", "ագզէլհյոռսւօց"],
  ["ა-ჰ", "ge", "იოყძხ"],
  ["א-ת", "il", "דוחיןס"],
  ["ء-غف-يٹپچڈڑژکگںھہیے٠-٩۰-۹", "", "اهھہ٠١٥۰۱۵"],
  ["ก-๎", "th", "ทนบพรหเแ"],
  ["\\p{sc=Han}\\p{sc=Hiragana}\\p{sc=Katakana}ーa-z", "", "ノソゾンーヽへヘくニエロハト丿乀乁丶丨一二十卜丁口工〇"],
  ["\\p{sc=Han}가-힣a-z", "", "丿乀乁丶丨一二十卜丁口工〇"],
  ...["Devanagari", "Bengali", "Gujarati", "Gurmukhi", "Kannada", "Malayalam", "Sinhala", "Tamil", "Telugu"]
    .map((script) => [`\\p{sc=${script}}`, "", "\\p{N}\\p{M}\\p{P}ടഠറംடப"]),
].map(([letters, homes, lookAlikes]) => ({
  fits: new RegExp(`^[${letters}\\d\\-]+$`, "u"),
  misleads: new RegExp(`^[${lookAlikes}a-z\\d\\-]+$`, "u"),
  homes: homes.match(/\w+/g) ?? [],
}));

/** Decodes the part of a label after "xn--", by RFC 3492. */
function fromPunycode(code) {
  const end = code.lastIndexOf("-");
  const letters = [...code.slice(0, Math.max(end, 0))];
  let [point, place, bias, at] = [128, 0, 72, end + 1];
  for (let damping = 700; at < code.length; damping = 2) {
    const before = place;
    for (let k = 36, weight = 1; ; k += 36) {
      const digit = (parseInt(code[at++], 36) + 26) % 36;
      const least = Math.min(Math.max(k - bias, 1), 26);
      place += digit * weight;
      if (!(digit >= least)) break;
      weight *= 36 - least;
    }
    const size = letters.length + 1;
    let delta = Math.floor((place - before) / damping);
    delta += Math.floor(delta / size);
    for (bias = 0; delta > 455; bias += 36) delta = Math.floor(delta / 35);
    bias += Math.floor((36 * delta) / (delta + 38));
    point += Math.floor(place / size);
    place %= size;
    letters.splice(place++, 0, String.fromCodePoint(point));
  }
  return letters.join("");
}

/** Returns the host in Unicode, or as it is if any label could be taken for another. */
function readableHost(host) {
  try {
    const labels = host.split(".").map((label) => (label.startsWith("xn--") ? fromPunycode(label.slice(4)) : label));
    const top = labels.at(-1);
    const isPlain = (label) => /^[\w-]*$/.test(label);
    const isClear = (label) => ALPHABETS.some(({ fits, misleads, homes }) => fits.test(label)
      && (!misleads.test(label) || homes.includes(top) || (!isPlain(top) && fits.test(top))));
    const decoded = labels.join(".");
    if (BESIDE_LATIN.test(decoded)) return host;
    const isSame = new URL(`http://${decoded}/`).hostname === host;
    return isSame && labels.every((label) => isPlain(label) || isClear(label)) ? decoded : host;
  } catch {
    return host;
  }
}

function readableCharacter(escapes) {
  try {
    const character = decodeURIComponent(escapes);
    return SHOWN_IN_PATHS.test(character) ? character : escapes;
  } catch {
    return escapes; // The bytes are not UTF-8.
  }
}

/** Takes a URL, a host, or a text with URLs in it. Escaped ASCII stays escaped. */
export function readableUrl(text) {
  return text
    .replace(/(?<=^|\s|\/\/)[a-z\d_.-]+/g, (host) => (host.includes("xn--") ? readableHost(host) : host))
    .replace(ESCAPED_CHARACTER, readableCharacter);
}
