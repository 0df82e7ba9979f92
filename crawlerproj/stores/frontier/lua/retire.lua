-- retire.lua: give back one batch of a worker's tasks, site queues and leases, and forget the
-- worker when none is left.
-- Args: worker, leaving (true if the worker retires itself, in which case no task is blamed),
-- suspect_after (the number of deaths that makes a task a suspect).
-- Reply: "alive" (nothing done), "more" or "retired". Safe to repeat, also by several callers.
local BATCH, PACE_KEPT_MS = 500, 25 * 3600 * 1000
local worker = args.worker
if not args.leaving and is_alive(worker) then return cjson.encode("alive") end
local deadline = tonumber(call("ZSCORE", K.workers, worker))
local died = not args.leaving and deadline ~= 0
if args.leaving then call("ZADD", K.workers, "XX", 0, worker) end

local suspects = call("HGET", K.worker(worker), "suspects") or ""
local tasks = call("SPOP", K.worker_tasks(worker), BATCH)
for _, held in ipairs(tasks) do
  local execution, generation, site, id = string.match(held, "^(%S+) (%S+) (%S+) (%S+)$")
  local entry = is_current(execution, generation) and call("HGET", K.tasks(execution), id)
  if entry then
    local depth, attempts, deaths, rest = split_entry(entry)
    -- A death counts against every task that the worker held. Once a task is a suspect, a death
    -- counts only if its request had been sent.
    local sent = string.find(suspects, "[" .. execution .. " " .. id .. "]", 1, true)
    if died and (deaths < args.suspect_after or sent) then
      save_entry(execution, id, depth, attempts, deaths + 1, rest)
    end
    call("ZADD", K.queue(execution, site), depth * PER_DEPTH, id)
    call("HINCRBY", K.execution(execution), "held", -1)
    wake_site_queue(execution, generation, site, worker)
    relist(execution)
  end
end
if #tasks == BATCH then return cjson.encode("more") end

local site_queues = call("SRANDMEMBER", K.worker_queues(worker), BATCH)
for _, site_queue in ipairs(site_queues) do
  local execution, generation, site = string.match(site_queue, "^(%S+) (%S+) (%S+)$")
  close_site_queue(worker, execution, generation, site, now)
end
if #site_queues == BATCH then return cjson.encode("more") end

local sites = call("SRANDMEMBER", K.worker_sites(worker), BATCH)
for _, site in ipairs(sites) do end_lease(worker, site, PACE_KEPT_MS) end
if #sites == BATCH then return cjson.encode("more") end

local attached = call("HGET", K.worker(worker), "attached")
if attached and attached ~= "" then
  call("SREM", K.attached(attached), worker)
  relist(attached)
end
give_up_roles(worker)
call("DEL", K.worker(worker), K.worker_inbox(worker), K.worker_wanted(worker))
call("ZREM", K.workers, worker)
return cjson.encode("retired")
