-- Every script takes one JSON argument and replies with JSON. Times are ms on Redis's clock.
local args = cjson.decode(ARGV[1])
local call = redis.call
local time = call("TIME")
local now = time[1] * 1000 + math.floor(time[2] / 1000)

-- A Redis that has restarted or been promoted may lack the last writes, so all workers and frontiers
-- are void. Every script checks this, since a client may reconnect without noticing.
local epoch = string.match(call("INFO", "replication"), "role:master.*master_replid:(%w+)")
  or string.match(call("INFO", "server"), "run_id:(%w+)")
if epoch ~= call("GET", K.epoch) then
  -- A worker that cannot reach Redis keeps its sites until a heartbeat has timed out.
  local NOTICED_WITHIN_MS = 5000
  call("SET", K.epoch, epoch)
  call("SET", K.lost_workers, call("ZCOUNT", K.workers, now, "+inf"), "PX", NOTICED_WITHIN_MS)
  -- No lease can be renewed during a failover, so workers whose leases ran out lately count too.
  local FAILOVER_MS, REJOINS_WITHIN_MS = 60000, 20000
  for _, worker in ipairs(call("ZRANGE", K.workers, now - FAILOVER_MS, "+inf", "BYSCORE")) do
    call("HSET", K.worker(worker), "rejoin_by", now + REJOINS_WITHIN_MS)
  end
  for _, worker in ipairs(call("ZRANGE", K.workers, 0, -1)) do call("ZADD", K.workers, 0, worker) end
end

local function first_score(zset)
  return tonumber(call("ZRANGE", zset, 0, 0, "WITHSCORES")[2])
end

local function is_alive(worker)
  return (tonumber(call("ZSCORE", K.workers, worker)) or 0) >= now
end

local function give_up_roles(worker)
  local held = call("HGETALL", K.roles)
  for i = 1, #held, 2 do
    if held[i + 1] == worker then call("HDEL", K.roles, held[i]) end
  end
end

-- Tell whether this generation is the execution's frontier. Work for any other is ignored.
local function is_current(execution, generation)
  local found = call("HMGET", K.execution(execution), "epoch", "generation")
  return found[1] == epoch and tonumber(found[2]) == tonumber(generation)
end

local function is_running(execution)
  local found = call("HMGET", K.execution(execution), "epoch", "built", "paused")
  return found[1] == epoch and found[2] == "1" and found[3] ~= "1"
end

-- Tell whether standing workers may serve the execution. They never load a user's spider.
local function is_for_anyone(execution)
  return call("EXISTS", K.attached(execution)) == 0
    and call("HGET", K.execution(execution), "needs_spider") ~= "1"
end

local function may_serve(worker, execution)
  local attached = call("HGET", K.worker(worker), "attached")
  if attached ~= "" then return attached == execution end
  return is_for_anyone(execution)
end

-- Put the execution in the lists where standing workers look for work: the due lists, the sleeping
-- list, or none.
local function relist(execution)
  local hash = K.execution(execution)
  local listed, brand, created, first_run, served =
    unpack(call("HMGET", hash, "listed", "brand", "created", "first_run", "served"))
  local due = is_running(execution) and is_for_anyone(execution) and first_score(K.sites(execution))
  if due and due > now then
    call("ZADD", K.sleeping, due, execution)
  else
    call("ZREM", K.sleeping, execution)
  end
  if due and due <= now then
    if listed then return end
    call("HSET", hash, "listed", 1)
    call("ZADD", K.by_age, created, execution)
    call("ZADD", K.brand(brand), served, execution)
    call("ZADD", K.brands, "NX", served, brand)
    if first_run == "1" then call("ZADD", K.first_runs, served, execution) end
  elseif listed then
    call("HDEL", hash, "listed")
    call("ZREM", K.by_age, execution)
    call("ZREM", K.first_runs, execution)
    call("ZREM", K.brand(brand), execution)
    if call("EXISTS", K.brand(brand)) == 0 then call("ZREM", K.brands, brand) end
  end
end
