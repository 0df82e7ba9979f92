-- overview.lua: list the live workers' reports, and count the due sites that wait for a worker.
-- Args: none. Reply: {now, reports, roles, due_sites, scaling_state, ready, rejoining}. It only reads.
-- `rejoining` has the `attached` of each worker that is expected back after a restart or failover.
-- Only SAMPLE executions are examined, and each further execution counts as one due site.
local SAMPLE = 500
local reports, roles, ready, rejoining = {}, {}, {}, {}
for _, worker in ipairs(call("ZRANGE", K.workers, now, "+inf", "BYSCORE")) do
  reports[worker] = call("HGET", K.worker(worker), "report") or nil
  if call("HGET", K.worker(worker), "ready") == "1" then ready[#ready + 1] = worker end
end
for _, worker in ipairs(call("ZRANGE", K.workers, 0, 0, "BYSCORE")) do
  local found = call("HMGET", K.worker(worker), "rejoin_by", "attached")
  if (tonumber(found[1]) or 0) > now then rejoining[#rejoining + 1] = found[2] or "" end
end
local held = call("HGETALL", K.roles)
for i = 1, #held, 2 do roles[held[i]] = held[i + 1] end

local due = call("ZRANGE", K.by_age, 0, SAMPLE - 1)
local due_sites = call("ZCARD", K.by_age) - #due + call("ZCOUNT", K.sleeping, "-inf", now)
for _, execution in ipairs(due) do
  due_sites = due_sites + call("ZCOUNT", K.sites(execution), "-inf", now)
end
return cjson.encode({
  now = now, reports = reports, roles = roles, due_sites = due_sites,
  scaling_state = call("GET", K.scaling_state) or "", ready = ready, rejoining = rejoining,
})
