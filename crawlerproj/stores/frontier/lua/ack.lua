-- ack.lua: acknowledge recorded tasks, and requeue the tasks that are to be retried.
-- Args: worker, execution, generation, tasks: [id, site, depth, attempts, due, recorded, failed].
-- Only the worker that holds a task can acknowledge it. Reply: true.
-- Call it only after the links of the recorded tasks are admitted. Safe to repeat.
local worker, execution, generation = args.worker, args.execution, args.generation
local current = is_current(execution, generation)
local tasks, acked, closed, woken = K.tasks(execution), 0, 0, {}

for _, task in ipairs(args.tasks) do
  local id, site, depth, attempts, due, recorded, failed = unpack(task)
  local held = table.concat({execution, generation, site, id}, " ")
  local entry = call("SREM", K.worker_tasks(worker), held) == 1 and current and call("HGET", tasks, id)
  if entry then
    acked = acked + 1
    local shortest, _, deaths, rest = split_entry(entry)
    if recorded and depth <= shortest then
      call("HSET", tasks, id, depth)
      closed = closed + 1
      -- Only progress reports read this count.
      if failed then call("HINCRBY", K.execution(execution), "failed", 1) end
    else
      -- This branch also reopens a recorded task that got a smaller depth while a worker held it.
      save_entry(execution, id, shortest, attempts, deaths, rest)
      if due > now then
        call("ZADD", K.later(execution, site), due, id)
      else
        call("ZADD", K.queue(execution, site), shortest * PER_DEPTH, id)
      end
      woken[site] = true
    end
  end
end

if acked > 0 then
  call("HINCRBY", K.execution(execution), "held", 0 - acked)
  call("HINCRBY", K.execution(execution), "open", 0 - closed)
  for site in pairs(woken) do wake_site_queue(execution, generation, site, worker) end
  relist(execution)
end
return cjson.encode(true)
