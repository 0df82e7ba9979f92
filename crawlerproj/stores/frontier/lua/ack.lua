-- ack.lua: acknowledge recorded tasks, and take back those to be tried later.
-- Args: worker, execution, generation, tasks: [id, site, depth, attempts, due, recorded, failed].
-- Only the holder of a task can settle it. Reply: true.
-- Call it only after the links of the recorded tasks are admitted. Safe to repeat.
local worker, execution, generation = args.worker, args.execution, args.generation
local current = is_current(execution, generation)
local tasks, settled, closed, woken = K.tasks(execution), 0, 0, {}

for _, task in ipairs(args.tasks) do
  local id, site, depth, attempts, due, recorded, failed = unpack(task)
  local held = table.concat({execution, generation, site, id}, " ")
  local entry = call("SREM", K.worker_tasks(worker), held) == 1 and current and call("HGET", tasks, id)
  if entry then
    settled = settled + 1
    local shortest, _, deaths, rest = split_entry(entry)
    if recorded and depth <= shortest then
      call("HSET", tasks, id, depth)
      closed = closed + 1
      if failed then call("HINCRBY", K.execution(execution), "failed", 1) end -- For progress only.
    else
      -- This includes a recorded task that a shorter way was found to while it was out.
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

if settled > 0 then
  call("HINCRBY", K.execution(execution), "held", 0 - settled)
  call("HINCRBY", K.execution(execution), "open", 0 - closed)
  for site in pairs(woken) do wake_lane(execution, generation, site, worker) end
  relist(execution)
end
return cjson.encode(true)
