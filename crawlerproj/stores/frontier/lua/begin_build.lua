-- begin_build.lua: open an empty frontier under a new generation. Nothing is leased from it yet.
-- Args: worker, execution, generation, brand, created, first_run (0 or 1), max_pages, failed,
-- needs_spider (0 or 1), shares: [pool, per new site, per new domain], or empty if the execution has no budgets.
-- Reply: false if the build has passed to another worker.
local hash = K.execution(args.execution)
if call("HGET", hash, "builder") ~= args.worker then return cjson.encode(false) end
call("HSET", hash, "generation", args.generation, "brand", args.brand, "created", args.created,
  "first_run", args.first_run, "max_pages", args.max_pages, "admitted", 0, "open", 0, "held", 0,
  "failed", args.failed, "lanes", 0, "capped", 0, "revision", 0, "served", 0, "sitemaps", 0,
  "spilled", 0, "needs_spider", args.needs_spider)
local pool, per_site, per_domain = unpack(args.shares)
if pool then call("HSET", hash, "pool", pool, "per_new_site", per_site, "per_new_domain", per_domain) end
return cjson.encode(true)
