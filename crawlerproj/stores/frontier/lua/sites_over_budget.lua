-- sites_over_budget.lua: list the sites that have deferred tasks.
-- Args: execution, cursor. Reply: [next cursor, sites], as from SSCAN. It only reads.
return cjson.encode(call("SSCAN", K.sites_over_budget(args.execution), args.cursor, "COUNT", 1000))
