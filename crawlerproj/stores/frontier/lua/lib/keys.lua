-- Every Redis key is spelled here. A lane is one execution's queue for one site.
local function key(...) return "crawlerproj:" .. table.concat({...}, ":") end

local K = {
  epoch = key("epoch"),                -- STRING: the run id of the Redis that built the frontiers
  workers = key("workers"),            -- ZSET worker -> deadline
  roles = key("roles"),                -- HASH role, such as coordinator -> the worker that holds it
  memory = key("fleet-memory"),        -- STRING: what the last sizing of the fleet passed on
  executions = key("executions"),      -- SET of the executions that have keys
  sleeping = key("sleeping"),          -- ZSET execution -> when its first site is due
  by_age = key("due", "by-age"),       -- ZSET execution with a site due -> created
  first_runs = key("due", "first"),    -- ZSET the first runs among them -> last served
  brands = key("due", "brands"),       -- ZSET their brands -> last served
}
-- ZSET the brand's executions with a site due -> last served
function K.brand(brand) return key("due", "brand", brand) end

-- HASH attached (the one execution that it serves, or ""), suspects, report, heard
function K.worker(worker) return key("worker", worker) end
-- SET "execution generation site id" of the tasks that it has not settled
function K.worker_tasks(worker) return key("worker", worker, "tasks") end
-- SET "execution generation site" of its open lanes
function K.worker_lanes(worker) return key("worker", worker, "lanes") end
-- SET of the sites that it leases
function K.worker_sites(worker) return key("worker", worker, "sites") end
-- SET "execution site": work that others found on its sites
function K.worker_inbox(worker) return key("worker", worker, "inbox") end
-- SET of its sites that somebody whom it cannot serve is waiting for
function K.worker_wanted(worker) return key("worker", worker, "wanted") end

-- HASH holder, pace, due, wanted_by, wanted_since, wanted_until
function K.site(site) return key("site", site) end
-- SET "execution generation" of the lanes open there
function K.site_lanes(site) return key("site-lanes", site) end

-- HASH epoch, generation, builder, built, paused, brand, created, first_run, max_pages,
-- admitted, open, held, failed, lanes, capped, revision, served, listed, not_before, resumptions,
-- sitemaps, spilled; with budgets also pool, per_new_site, per_new_domain
function K.execution(execution) return key("execution", execution) end
-- SET of the workers that serve only this execution
function K.attached(execution) return key("execution", execution, "attached") end
-- HASH id -> "depth attempts deaths rest" while open, "depth" once recorded. It is the seen set.
function K.tasks(execution) return key("execution", execution, "tasks") end
-- ZSET site whose lane is closed and not empty -> when to look at it
function K.sites(execution) return key("execution", execution, "sites") end
-- SET of every site that has had a queue
function K.all_sites(execution) return key("execution", execution, "all-sites") end
-- ZSET id -> depth, then order of arrival
function K.queue(execution, site) return key("execution", execution, "queue", site) end
-- ZSET id -> when to retry
function K.later(execution, site) return key("execution", execution, "later", site) end
-- HASH site -> what its last holder passes on: its last request, outages, cookies and login
function K.memos(execution) return key("execution", execution, "memos") end
-- HASH site -> why it waits, for people
function K.notes(execution) return key("execution", execution, "notes") end
-- HASH site -> since when it has waited for another's lease
function K.waiting(execution) return key("execution", execution, "waiting") end
-- HASH site -> how many tasks it may have
function K.allowances(execution) return key("execution", execution, "allowances") end
-- HASH site, domain or the pool -> how many tasks it has had
function K.spent(execution) return key("execution", execution, "spent") end
-- HASH id -> entry, of the tasks that their budget had no room for
function K.spares(execution) return key("execution", execution, "spares") end
-- ZSET id of a site's spares -> depth, then order of arrival
function K.spare_queue(execution, site) return key("execution", execution, "spare", site) end
-- SET of the sites that have spares
function K.hungry(execution) return key("execution", execution, "hungry") end
