-- Scores order a queue by depth. Within a depth, a task that is handed back goes first.
local PER_DEPTH = 1e7

local function depth_of(entry) return tonumber(string.match(entry, "^%d+")) end

-- Split a task's entry. `attempts` is the number of attempts, followed by the time and reason of
-- each failure.
local function split_entry(entry)
  local depth, attempts, deaths, rest = string.match(entry, "^(%d+) (%S+) (%d+) (.*)$")
  return tonumber(depth), attempts, tonumber(deaths), rest
end

local function save_entry(execution, id, depth, attempts, deaths, rest)
  call("HSET", K.tasks(execution), id, table.concat({depth, attempts, deaths, rest}, " "))
end

-- Return when the site queue next has a task to give, or nil if it is empty.
local function site_queue_due(execution, site)
  if call("EXISTS", K.queue(execution, site)) == 1 then return now end
  return first_score(K.later(execution, site))
end

-- Announce new tasks in a site queue: tell its holder if it is open, or else list it for leasing.
-- `worker` knows of the tasks already, so it is not told.
local function wake_site_queue(execution, generation, site, worker)
  if call("SISMEMBER", K.open_queues_at(site), execution .. " " .. generation) == 1 then
    local holder = call("HGET", K.site(site), "holder")
    if holder and holder ~= worker then
      call("SADD", K.worker_inbox(holder), execution .. " " .. site)
    end
    return
  end
  local due = site_queue_due(execution, site)
  if due then call("ZADD", K.sites(execution), "LT", due, site) end
end

local function close_site_queue(worker, execution, generation, site, not_before)
  local site_queue = execution .. " " .. generation
  if call("SREM", K.worker_queues(worker), site_queue .. " " .. site) == 0 then return false end
  call("SREM", K.open_queues_at(site), site_queue)
  if not is_current(execution, generation) then return false end
  call("HINCRBY", K.execution(execution), "lanes", -1)
  local due = site_queue_due(execution, site)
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
