-- heartbeat.lua: renew a worker's hold on its leases and unacknowledged tasks, or register a
-- worker.
-- Args: worker, lease_ms, joining, attached (an execution, or ""), roles (that the worker offers),
-- report (its status as JSON, or "" for none), ready (it neither drains nor waits for a store).
-- Reply: {alive, now, dead, roles}. `dead` lists workers to retire, and `roles` are the roles that
-- this worker holds. Safe to repeat.
local alive = args.joining or is_alive(args.worker)
if alive then call("ZADD", K.workers, now + args.lease_ms, args.worker) end
-- An emptied Redis learns only in this way that it had workers.
if not alive then call("SET", K.lost_workers, 1, "XX", "KEEPTTL") end
if args.joining then
  call("HSET", K.worker(args.worker), "attached", args.attached)
  if args.attached ~= "" then
    call("SADD", K.attached(args.attached), args.worker)
    relist(args.attached)
  end
end
local roles = {}
if alive then
  call("HSET", K.worker(args.worker), "heard", now, "ready", args.ready and 1 or 0)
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
