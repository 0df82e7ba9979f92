-- An execution that shares its tasks between sites counts them in accounts. A site with an
-- allowance draws only on its own account. Any other site also draws on its domain's account and on
-- the pool. A site and its www. form share one account.
local POOL = " pool"

local function account_of(site) return (string.gsub(site, "^www%.", "")) end

local function accounts_for(execution, site, domain)
  local own = account_of(site)
  local allowance = tonumber(call("HGET", K.allowances(execution), own))
  if allowance then return {[own] = allowance} end
  local usual = call("HMGET", K.execution(execution), "per_new_site", "per_new_domain", "pool")
  local accounts = {[own] = tonumber(usual[1]), [POOL] = tonumber(usual[3])}
  if domain ~= "" then accounts[" domain " .. domain] = tonumber(usual[2]) end
  return accounts
end

-- Charge a task to its accounts if they all have room or it is `forced`. Return whether it was
-- charged.
local function spend(execution, site, domain, forced)
  local accounts = accounts_for(execution, site, domain)
  for account, allowance in pairs(forced and {} or accounts) do
    if (tonumber(call("HGET", K.spent(execution), account)) or 0) >= allowance then return false end
  end
  for account in pairs(accounts) do call("HINCRBY", K.spent(execution), account, 1) end
  return true
end

-- Tell whether this is the site's first start URL, which is admitted whatever the budget. A site
-- that another site redirects to inherits what is left of that site's allowance.
local function opens_its_site(execution, site, rest)
  local own, allowances = account_of(site), K.allowances(execution)
  if call("HEXISTS", K.spent(execution), own) == 1 then return false end
  local from = account_of(string.match(rest, "^%S+ %S+ https?://([^/:]+)") or "")
  local allowance = tonumber(call("HGET", allowances, from))
  if allowance and call("HEXISTS", allowances, own) == 0 then
    local spent = tonumber(call("HGET", K.spent(execution), from)) or 0
    call("HSET", allowances, from, spent, own, allowance - spent)
  end
  return true
end

-- Keep a task that its budget had no room for, in case other sites leave some of theirs unused.
local function defer_task(execution, site, id, depth, rest, limit)
  local ALWAYS_KEPT = 20 -- A site may defer this many tasks, even when other sites have many.
  local own, deferred_tasks = account_of(site), K.deferred_tasks(execution)
  local known, queue = call("HGET", deferred_tasks, id), K.deferred_queue(execution, own)
  if known and depth_of(known) <= depth then return end
  local count, total = call("ZCARD", queue), call("HLEN", deferred_tasks)
  if not known and (count > limit or total > 3 * limit + 1000
    or (count >= ALWAYS_KEPT and total > 2 * limit)) then
    call("HSET", K.execution(execution), "spilled", 1)
    return
  end
  call("HSET", deferred_tasks, id, table.concat({depth, 0, 0, rest}, " "))
  call("ZADD", queue, depth * PER_DEPTH + total, id)
  call("SADD", K.sites_over_budget(execution), own)
  call("SADD", K.all_sites(execution), own)
end

local function drop_deferred(execution, site, id)
  if call("HDEL", K.deferred_tasks(execution), id) == 0 then return end
  local own = account_of(site)
  call("ZREM", K.deferred_queue(execution, own), id)
  if call("EXISTS", K.deferred_queue(execution, own)) == 0 then
    call("SREM", K.sites_over_budget(execution), own)
  end
end
