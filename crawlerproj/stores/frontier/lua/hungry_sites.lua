-- hungry_sites.lua: the sites that have spares. Args: execution, cursor. Reply: as SSCAN's.
return cjson.encode(call("SSCAN", K.hungry(args.execution), args.cursor, "COUNT", 1000))
