-- some_executions.lua: return a random sample of the executions that have keys.
-- Args: count. Reply: their ids. It only reads.
return cjson.encode(call("SRANDMEMBER", K.executions, args.count))
