-- heartbeat.lua: keep all of a worker's leases and unsettled tasks, or register a new worker.
-- Args: worker, lease_ms, joining, attached (an execution, or ""), roles (that it offers),
-- report (for people; "" for none).
-- Reply: {alive, now, dead, roles}: workers to retire, and the roles that it holds. Safe to repeat.
-- A Redis that restarted may have forgotten its last writes, so its workers and frontiers are void.
local run_id = string.match(call("INFO", "server"), "run_id:(%w+)")
if run_id ~= epoch then
  call("SET", K.epoch, run_id)
  for _, worker in ipairs(call("ZRANGE", K.workers, 0, -1)) do call("ZADD", K.workers, 0, worker) end
end

local alive = args.joining or is_alive(args.worker)
if alive then call("ZADD", K.workers, now + args.lease_ms, args.worker) end
if args.joining then
  call("HSET", K.worker(args.worker), "attached", args.attached)
  if args.attached ~= "" then
    call("SADD", K.attached(args.attached), args.worker)
    relist(args.attached)
  end
end
local roles = {}
if alive then
  call("HSET", K.worker(args.worker), "heard", now)
  if args.report ~= "" then call("HSET", K.worker(args.worker), "report", args.report) end
  for _, role in ipairs(args.roles) do
    local holder = call("HGET", K.roles, role)
    if holder ~= args.worker and not (holder and is_alive(holder)) then
      holder = args.worker
      call("HSET", K.roles, role, holder)
    end
    if holder == args.worker then roles[#roles + 1] = role end
  end
  if #args.roles == 0 then give_up_roles(args.worker) end
end
local dead = call("ZRANGE", K.workers, "-inf", "(" .. now, "BYSCORE", "LIMIT", 0, 4)
return cjson.encode({alive = alive, now = now, dead = dead, roles = roles})
