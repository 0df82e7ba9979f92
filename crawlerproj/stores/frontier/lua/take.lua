-- take.lua: hand a worker the next tasks of its open site queues, shallowest first.
-- Args: worker, site_queues: [execution, generation, site, count].
-- Reply for each site queue: {entries, revision, due}, where `due` is when it next has a task, if
-- ever. The reply is {} for a site queue that the worker should close.
-- The worker holds the tasks until it acknowledges them or is retired.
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
  local site_queue = execution .. " " .. generation .. " " .. site
  if not (alive and call("SISMEMBER", K.worker_queues(worker), site_queue) == 1
    and is_current(execution, generation) and is_running(execution)
    and may_serve(worker, execution)) then
    return {}
  end
  local tasks, queue, later = K.tasks(execution), K.queue(execution, site), K.later(execution, site)
  for _, id in ipairs(call("ZRANGE", later, "-inf", now, "BYSCORE", "LIMIT", 0, count)) do
    call("ZREM", later, id)
    -- A retry goes last within its depth, so that a site that paused us gets another page next.
    call("ZADD", queue, (depth_of(call("HGET", tasks, id) or "0") + 1) * PER_DEPTH - 1, id)
  end
  local entries, popped = {}, call("ZPOPMIN", queue, count)
  for i = 1, #popped, 2 do
    local entry = call("HGET", tasks, popped[i])
    if entry then
      entries[#entries + 1] = entry
      call("SADD", K.worker_tasks(worker), site_queue .. " " .. popped[i])
    end
  end
  if #entries > 0 then
    call("HINCRBY", K.execution(execution), "held", #entries)
    mark_served(execution)
  end
  local revision = tonumber(call("HGET", K.execution(execution), "revision"))
  return {entries = entries, revision = revision, due = site_queue_due(execution, site)}
end

for index, site_queue in ipairs(args.site_queues) do replies[index] = take(unpack(site_queue)) end
return cjson.encode(replies)
