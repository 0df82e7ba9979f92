-- overview.lua: the live workers' reports, and how many sites are due and wait for a worker.
-- Args: none. Reply: {now, reports, roles, due_sites, memory}. It only reads.
-- Past SAMPLE executions, each further one counts as one due site.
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
  memory = call("GET", K.memory) or "",
})
