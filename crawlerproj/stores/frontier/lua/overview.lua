-- overview.lua: list the live workers' reports, and count the due sites that wait for a worker.
-- Args: none. Reply: {now, reports, roles, due_sites, scaling_state}. It only reads.
-- Only SAMPLE executions are examined, and each further execution counts as one due site.
local SAMPLE = 500
local reports, roles = {}, {}
for _, worker in ipairs(call("ZRANGE", K.workers, now, "+inf", "BYSCORE")) do
  reports[worker] = call("HGET", K.worker(worker), "report") or nil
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
  scaling_state = call("GET", K.scaling_state) or "",
})
