-- lease.lua: open lanes, leasing their sites, where a worker can start now.
-- Args: worker, wishes: [execution, generation, count, sites to try besides].
-- Reply: the lanes opened, each {execution, site, pace, memo}. A worker that misses it must retire.
-- A site found blocked is re-scored, so that no later call has to search past it.
local MOST_LANES, SPARE_LOOKS, LOOK_AGAIN_MS, WISH_LASTS_MS = 16, 32, 250, 2000
local worker, opened = args.worker, {}
if not is_alive(worker) then return cjson.encode(opened) end

-- Of those who wait for a site, the one that has waited longest gets it next.
local function queue_up(execution, site, from)
  call("HSETNX", K.waiting(execution), site, now)
  local since = tonumber(call("HGET", K.waiting(execution), site))
  local rival, rival_since, rival_until =
    unpack(call("HMGET", K.site(site), "wanted_by", "wanted_since", "wanted_until"))
  if rival and rival ~= execution and tonumber(rival_until) > now
    and tonumber(rival_since) <= since then
    return false
  end
  call("HSET", K.site(site), "wanted_by", execution, "wanted_since", since,
    "wanted_until", from + WISH_LASTS_MS)
  return true
end

-- When to look again and why, or nil if the lane can be opened.
local function blocked_until(execution, site)
  local holder, due, wanted_by = unpack(call("HMGET", K.site(site), "holder", "due", "wanted_by"))
  if holder then
    if may_serve(holder, execution) and call("SCARD", K.site_lanes(site)) < MOST_LANES then
      if holder == worker then return nil end
      call("SADD", K.worker_inbox(holder), execution .. " " .. site)
      return now + 4 * LOOK_AGAIN_MS, "leased"
    end
    queue_up(execution, site, now)
    call("SADD", K.worker_wanted(holder), site)
    return now + LOOK_AGAIN_MS, "leased"
  end
  due = tonumber(due) or 0
  if due > now then
    queue_up(execution, site, due)
    return due, "pace"
  end
  if wanted_by and not queue_up(execution, site, now) then return now + LOOK_AGAIN_MS, "leased" end
end

local function try(execution, generation, site)
  if not call("ZSCORE", K.sites(execution), site) then return false end
  local not_before = tonumber(call("HGET", K.execution(execution), "not_before"))
  local again, note = not_before, "rebuilt"
  if not_before <= now then again, note = blocked_until(execution, site) end
  if again then
    call("ZADD", K.sites(execution), again, site)
    call("HSET", K.notes(execution), site, note)
    return false
  end
  call("ZREM", K.sites(execution), site)
  call("HDEL", K.waiting(execution), site)
  call("HDEL", K.notes(execution), site)
  call("HINCRBY", K.execution(execution), "lanes", 1)
  if call("HGET", K.site(site), "wanted_by") == execution then
    call("HDEL", K.site(site), "wanted_by", "wanted_since", "wanted_until")
  end
  call("HSET", K.site(site), "holder", worker)
  call("PERSIST", K.site(site))
  call("SADD", K.site_lanes(site), execution .. " " .. generation)
  call("SADD", K.worker_sites(worker), site)
  call("SADD", K.worker_lanes(worker), execution .. " " .. generation .. " " .. site)
  opened[#opened + 1] = {
    execution = execution,
    site = site,
    pace = call("HGET", K.site(site), "pace") or "",
    memo = call("HGET", K.memos(execution), site) or "",
  }
  return true
end

for _, wish in ipairs(args.wishes) do
  local execution, generation, count, named = unpack(wish)
  if is_current(execution, generation) and is_running(execution) and may_serve(worker, execution) then
    for _, site in ipairs(named) do try(execution, generation, site) end
    local due = call("ZRANGE", K.sites(execution), "-inf", now, "BYSCORE", "LIMIT", 0,
      count + SPARE_LOOKS)
    for _, site in ipairs(due) do
      if count == 0 then break end
      if try(execution, generation, site) then count = count - 1 end
    end
    relist(execution)
  end
end
return cjson.encode(opened)
