-- take.lua: hand a worker the next tasks of lanes that it has open, shallowest first.
-- Args: worker, lanes: [execution, generation, site, count].
-- Reply per lane: {entries, revision, due}; `due` is when it has more, if it has. A lane that the
-- worker should leave gets {}. The tasks are the worker's until it settles them or is retired.
local worker, replies = args.worker, {}
local alive = is_alive(worker)

local function mark_served(execution)
  local brand = call("HGET", K.execution(execution), "brand")
  call("HSET", K.execution(execution), "served", now)
  call("ZADD", K.brand(brand), "XX", now, execution)
  call("ZADD", K.first_runs, "XX", now, execution)
  call("ZADD", K.brands, "XX", now, brand)
end

local function take(execution, generation, site, count)
  local lane = execution .. " " .. generation .. " " .. site
  if not (alive and call("SISMEMBER", K.worker_lanes(worker), lane) == 1
    and is_current(execution, generation) and is_running(execution)
    and may_serve(worker, execution)) then
    return {}
  end
  local tasks, queue, later = K.tasks(execution), K.queue(execution, site), K.later(execution, site)
  for _, id in ipairs(call("ZRANGE", later, "-inf", now, "BYSCORE", "LIMIT", 0, count)) do
    call("ZREM", later, id)
    -- Last of its depth, so that a site which has paused us is next asked for another page.
    call("ZADD", queue, (depth_of(call("HGET", tasks, id) or "0") + 1) * PER_DEPTH - 1, id)
  end
  local entries, popped = {}, call("ZPOPMIN", queue, count)
  for i = 1, #popped, 2 do
    local entry = call("HGET", tasks, popped[i])
    if entry then
      entries[#entries + 1] = entry
      call("SADD", K.worker_tasks(worker), lane .. " " .. popped[i])
    end
  end
  if #entries > 0 then
    call("HINCRBY", K.execution(execution), "held", #entries)
    mark_served(execution)
  end
  local revision = tonumber(call("HGET", K.execution(execution), "revision"))
  return {entries = entries, revision = revision, due = lane_due(execution, site)}
end

for index, lane in ipairs(args.lanes) do replies[index] = take(unpack(lane)) end
return cjson.encode(replies)
