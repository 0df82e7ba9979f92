-- Scores order a queue by depth. Within a depth, a task that is handed back goes first.
local PER_DEPTH = 1e7

local function depth_of(entry) return tonumber(string.match(entry, "^%d+")) end

-- `attempts` is their count, followed by what the worker noted of each.
local function split_entry(entry)
  local depth, attempts, deaths, rest = string.match(entry, "^(%d+) (%S+) (%d+) (.*)$")
  return tonumber(depth), attempts, tonumber(deaths), rest
end

local function save_entry(execution, id, depth, attempts, deaths, rest)
  call("HSET", K.tasks(execution), id, table.concat({depth, attempts, deaths, rest}, " "))
end

-- When the lane next has a task to give, or nil if it is empty.
local function lane_due(execution, site)
  if call("EXISTS", K.queue(execution, site)) == 1 then return now end
  return first_score(K.later(execution, site))
end

-- See to it that somebody looks at a lane that got tasks. `worker` knows of them already.
local function wake_lane(execution, generation, site, worker)
  if call("SISMEMBER", K.site_lanes(site), execution .. " " .. generation) == 1 then
    local holder = call("HGET", K.site(site), "holder")
    if holder and holder ~= worker then
      call("SADD", K.worker_inbox(holder), execution .. " " .. site)
    end
    return
  end
  local due = lane_due(execution, site)
  if due then call("ZADD", K.sites(execution), "LT", due, site) end
end

local function close_lane(worker, execution, generation, site, not_before)
  local lane = execution .. " " .. generation
  if call("SREM", K.worker_lanes(worker), lane .. " " .. site) == 0 then return false end
  call("SREM", K.site_lanes(site), lane)
  if not is_current(execution, generation) then return false end
  call("HINCRBY", K.execution(execution), "lanes", -1)
  local due = lane_due(execution, site)
  if due then call("ZADD", K.sites(execution), math.max(due, not_before), site) end
  relist(execution)
  return true
end

local function end_lease(worker, site, keep_ms)
  call("SREM", K.worker_sites(worker), site)
  call("SREM", K.worker_wanted(worker), site)
  if call("HGET", K.site(site), "holder") ~= worker then return end
  call("HDEL", K.site(site), "holder")
  call("PEXPIRE", K.site(site), keep_ms)
end
