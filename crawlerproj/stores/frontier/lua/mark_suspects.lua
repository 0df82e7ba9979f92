-- mark_suspects.lua: name the suspect tasks that are to blame if this worker dies now.
-- Args: worker, suspects ("[execution id]" for each). Reply: true. Safe to repeat.
if is_alive(args.worker) then call("HSET", K.worker(args.worker), "suspects", args.suspects) end
return cjson.encode(true)
