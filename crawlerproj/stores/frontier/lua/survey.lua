-- survey.lua: report the status of the named executions, and of others that are next for a worker.
-- Args: worker, executions, discover (how many others to take from the head of the quota lists; may
-- be 0).
-- Reply: {statuses, inbox, wanted}. The cost depends on the arguments, not on the backlog.
-- Reading the inbox empties it, so a worker that misses this reply must retire.
local HEARD_MS = 2000 -- This is two heartbeats. A killed worker's lease lasts much longer.
local statuses, described = {}, {}

local function describe(execution)
  if described[execution] then return end
  described[execution] = true
  local found = {}
  local fields = call("HGETALL", K.execution(execution))
  for i = 1, #fields, 2 do found[fields[i]] = fields[i + 1] end
  local status = {execution = execution, phase = "missing"}
  statuses[#statuses + 1] = status
  if found.epoch ~= epoch then return end
  if found.built ~= "1" then
    if found.builder and is_alive(found.builder) then status.phase = "building" end
    return
  end
  local numbers = "generation created served admitted open held failed resumptions revision"
  for name in string.gmatch(numbers, "%S+") do
    status[name] = tonumber(found[name])
  end
  status.brand, status.first_run = found.brand, found.first_run == "1"
  status.capped, status.deferred_dropped = found.capped == "1", found.spilled == "1"
  status.needs_spider = found.needs_spider == "1"
  status.sites_over_budget = call("SCARD", K.sites_over_budget(execution))
  local attached = call("SMEMBERS", K.attached(execution))
  status.attached, status.attached_and_alive = #attached, 0
  for _, worker in ipairs(attached) do
    if (tonumber(call("HGET", K.worker(worker), "heard")) or 0) > now - HEARD_MS then
      status.attached_and_alive = status.attached_and_alive + 1
    end
  end
  local first = call("ZRANGE", K.sites(execution), 0, 0, "WITHSCORES")
  local stranded = status.open > 0 and status.held == 0 and found.lanes == "0" and not first[1]
  if stranded or call("HLEN", K.tasks(execution)) < status.admitted then
    status.phase = "broken"
  elseif found.paused == "1" then
    status.phase = "paused"
  else
    status.phase = may_serve(args.worker, execution) and "running" or "attached"
    status.due_sites = call("ZCOUNT", K.sites(execution), "-inf", now)
    if first[1] then
      status.next_site, status.next_due = first[1], tonumber(first[2])
      status.note = call("HGET", K.notes(execution), first[1]) or nil
    end
  end
end

local function discover(listing, count)
  for _, execution in ipairs(call("ZRANGE", listing, 0, count - 1)) do
    if is_running(execution) then
      describe(execution)
    else
      relist(execution)
      call("ZREM", listing, execution)
    end
  end
end

for _, execution in ipairs(args.executions) do describe(execution) end
if args.discover > 0 then
  for _, execution in ipairs(call("ZRANGE", K.sleeping, "-inf", now, "BYSCORE", "LIMIT", 0, 200)) do
    relist(execution)
  end
  local quarter = math.ceil(args.discover / 4)
  discover(K.by_age, quarter)
  discover(K.first_runs, quarter)
  local brands = call("ZRANGE", K.brands, 0, args.discover - 1)
  for _, brand in ipairs(brands) do
    discover(K.brand(brand), math.ceil(args.discover / #brands))
    if call("EXISTS", K.brand(brand)) == 0 then call("ZREM", K.brands, brand) end
  end
end

return cjson.encode({
  statuses = statuses,
  inbox = call("SPOP", K.worker_inbox(args.worker), 500),
  wanted = call("SPOP", K.worker_wanted(args.worker), 500),
})
