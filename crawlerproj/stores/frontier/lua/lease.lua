-- lease.lua: lease the sites where a worker can start now, and open their site queues.
-- Args: worker, lease_requests: [execution, generation, count, named sites to try in addition, sites
-- that this very worker needs even if they have no task].
-- Reply: the opened site queues, each {execution, site, pace, handover_state}. A worker that misses
-- this reply must retire.
-- A blocked site gets a later score, so that no later call has to search past it.
local MOST_OPEN_QUEUES, EXTRA_CANDIDATES, LOOK_AGAIN_MS, WANTED_FOR_MS = 16, 32, 250, 2000
local worker, opened = args.worker, {}
if not is_alive(worker) then return cjson.encode(opened) end
-- Workers of the last epoch may still be crawling their sites.
local unsafe_until = 0
if (call("GET", K.lost_workers) or "0") ~= "0" then unsafe_until = now + call("PTTL", K.lost_workers) end

-- Register the execution as waiting for a site, and return whether it is first in line. The
-- execution that has waited longest gets the site next.
-- `suffix` tells a worker that needs the site itself from its execution, which any worker may serve.
local function wait_for_site(execution, site, from, suffix)
  local who = execution .. suffix
  call("HSETNX", K.waiting(execution), site .. suffix, now)
  local since = tonumber(call("HGET", K.waiting(execution), site .. suffix))
  local rival, rival_since, rival_until =
    unpack(call("HMGET", K.site(site), "wanted_by", "wanted_since", "wanted_until"))
  if rival and rival ~= who and tonumber(rival_until) > now
    and tonumber(rival_since) <= since then
    return false
  end
  call("HSET", K.site(site), "wanted_by", who, "wanted_since", since,
    "wanted_until", from + WANTED_FOR_MS)
  return true
end

-- Return when to try the site again and why, or nil if its queue can be opened now.
local function blocked_until(execution, site, suffix)
  local holder, due, wanted_by = unpack(call("HMGET", K.site(site), "holder", "due", "wanted_by"))
  if holder then
    if may_serve(holder, execution) and (suffix == "" or holder == worker)
      and call("SCARD", K.open_queues_at(site)) < MOST_OPEN_QUEUES then
      if holder == worker then return nil end
      call("SADD", K.worker_inbox(holder), execution .. " " .. site)
      return now + 4 * LOOK_AGAIN_MS, "leased"
    end
    wait_for_site(execution, site, now, suffix)
    call("SADD", K.worker_wanted(holder), site)
    return now + LOOK_AGAIN_MS, "leased"
  end
  due = tonumber(due) or 0
  if due > now then
    wait_for_site(execution, site, due, suffix)
    return due, "pace"
  end
  if wanted_by and not wait_for_site(execution, site, now, suffix) then
    return now + LOOK_AGAIN_MS, "leased"
  end
end

local function try(execution, generation, site, needed)
  if not (needed or call("ZSCORE", K.sites(execution), site)) then return false end
  local suffix = needed and " " .. worker or ""
  local not_before = tonumber(call("HGET", K.execution(execution), "not_before"))
  not_before = math.max(not_before, unsafe_until)
  local again, note = not_before, "rebuilt"
  if not_before <= now then again, note = blocked_until(execution, site, suffix) end
  if again then
    call("ZADD", K.sites(execution), "XX", again, site)
    call("HSET", K.notes(execution), site, note)
    return false
  end
  call("ZREM", K.sites(execution), site)
  call("HDEL", K.waiting(execution), site, site .. suffix)
  call("HDEL", K.notes(execution), site)
  call("HINCRBY", K.execution(execution), "lanes", 1)
  local wanted_by = call("HGET", K.site(site), "wanted_by")
  if wanted_by == execution or wanted_by == execution .. " " .. worker then
    call("HDEL", K.site(site), "wanted_by", "wanted_since", "wanted_until")
  end
  call("HSET", K.site(site), "holder", worker)
  call("PERSIST", K.site(site))
  call("SADD", K.open_queues_at(site), execution .. " " .. generation)
  call("SADD", K.worker_sites(worker), site)
  call("SADD", K.worker_queues(worker), execution .. " " .. generation .. " " .. site)
  opened[#opened + 1] = {
    execution = execution,
    site = site,
    pace = call("HGET", K.site(site), "pace") or "",
    handover_state = call("HGET", K.handover_states(execution), site) or "",
  }
  return true
end

for _, request in ipairs(args.lease_requests) do
  local execution, generation, count, named, needed = unpack(request)
  if is_current(execution, generation) and is_running(execution) and may_serve(worker, execution) then
    for _, site in ipairs(needed) do try(execution, generation, site, true) end
    for _, site in ipairs(named) do try(execution, generation, site) end
    local due = call("ZRANGE", K.sites(execution), "-inf", now, "BYSCORE", "LIMIT", 0,
      count + EXTRA_CANDIDATES)
    for _, site in ipairs(due) do
      if count == 0 then break end
      if try(execution, generation, site) then count = count - 1 end
    end
    relist(execution)
  end
end
return cjson.encode(opened)
