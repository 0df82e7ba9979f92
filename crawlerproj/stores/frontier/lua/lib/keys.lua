-- Every Redis key is spelled here. A site queue is one execution's queue for one site; it is open
-- while a worker takes tasks from it. Key names and hash fields survive an upgrade, so some keep
-- older terms: "lanes" are site queues, "memos" are handover states, "spares" are deferred tasks,
-- "hungry" sites are over budget, and "spilled" means that deferred tasks were dropped.
local function key(...) return "crawlerproj:" .. table.concat({...}, ":") end

local K = {
  paces_restored = key("paces"),       -- STRING: the epoch in which the sites' waits were restored
  epoch = key("epoch"),                -- STRING: names this Redis's present term as a primary
  lost_workers = key("lost-workers"),  -- STRING, early in an epoch: not 0 if the last had workers
  workers = key("workers"),            -- ZSET worker -> deadline
  roles = key("roles"),                -- HASH role, such as coordinator -> the worker that holds it
  scaling_state = key("fleet-memory"), -- STRING: the state left by the last fleet sizing
  executions = key("executions"),      -- SET of the executions that have keys
  sleeping = key("sleeping"),          -- ZSET execution -> when its first site is due
  by_age = key("due", "by-age"),       -- ZSET execution with a site due -> created
  first_runs = key("due", "first"),    -- ZSET due execution that is a first run -> last served
  brands = key("due", "brands"),       -- ZSET brand with a due execution -> last served
}
-- ZSET the brand's executions with a site due -> last served
function K.brand(brand) return key("due", "brand", brand) end

-- HASH attached (the one execution that the worker serves, or ""), suspects, report, heard, ready,
-- rejoin_by (until when a worker of an earlier epoch is expected back)
function K.worker(worker) return key("worker", worker) end
-- SET "execution generation site id" of the tasks that the worker has not acknowledged
function K.worker_tasks(worker) return key("worker", worker, "tasks") end
-- SET "execution generation site" of the worker's open site queues
function K.worker_queues(worker) return key("worker", worker, "lanes") end
-- SET of the sites that the worker leases
function K.worker_sites(worker) return key("worker", worker, "sites") end
-- SET "execution site" of the work that other workers found on this worker's sites
function K.worker_inbox(worker) return key("worker", worker, "inbox") end
-- SET of the worker's sites that are awaited by an execution that it cannot serve
function K.worker_wanted(worker) return key("worker", worker, "wanted") end

-- HASH holder, pace, due, wanted_by, wanted_since, wanted_until
function K.site(site) return key("site", site) end
-- HASH free_at, site (that booked last), shared_until
function K.address(address) return key("address", address) end
-- SET "execution generation" of the queues that are open on the site
function K.open_queues_at(site) return key("site-lanes", site) end

-- HASH epoch, generation, builder, built, paused, brand, created, first_run, max_pages,
-- admitted, open, held, failed, lanes, capped, revision, served, listed, not_before, resumptions,
-- sitemaps, spilled, needs_spider; with budgets also pool, per_new_site, per_new_domain
function K.execution(execution) return key("execution", execution) end
-- SET of the workers that serve only this execution
function K.attached(execution) return key("execution", execution, "attached") end
-- HASH id -> "depth attempts deaths rest" while open, "depth" once recorded. It is the seen set.
function K.tasks(execution) return key("execution", execution, "tasks") end
-- ZSET site whose queue is closed and not empty -> when to try to lease it
function K.sites(execution) return key("execution", execution, "sites") end
-- SET of every site that has had a queue
function K.all_sites(execution) return key("execution", execution, "all-sites") end
-- ZSET id -> depth, then order of arrival
function K.queue(execution, site) return key("execution", execution, "queue", site) end
-- ZSET id -> when to retry
function K.later(execution, site) return key("execution", execution, "later", site) end
-- HASH site -> the state that its last holder left: last request, outages, cookies and login
function K.handover_states(execution) return key("execution", execution, "memos") end
-- HASH site -> why it waits, for display
function K.notes(execution) return key("execution", execution, "notes") end
-- HASH site -> since when this execution has waited to lease it
function K.waiting(execution) return key("execution", execution, "waiting") end
-- HASH site -> how many tasks it may have
function K.allowances(execution) return key("execution", execution, "allowances") end
-- HASH site, domain or the pool -> how many tasks it has had
function K.spent(execution) return key("execution", execution, "spent") end
-- HASH id -> entry of the deferred tasks, which their budget had no room for
function K.deferred_tasks(execution) return key("execution", execution, "spares") end
-- ZSET id of a site's deferred task -> depth, then order of arrival
function K.deferred_queue(execution, site) return key("execution", execution, "spare", site) end
-- SET of the sites that have deferred tasks
function K.sites_over_budget(execution) return key("execution", execution, "hungry") end
