-- claim_build.lua: become the one worker that builds an execution's frontier.
-- Args: worker, execution, broken (a generation that must be replaced although it looks whole).
-- Reply: "yours" (the old frontier is invalid from now on), "built" or "busy".
local hash = K.execution(args.execution)
local built_in, built, builder, generation =
  unpack(call("HMGET", hash, "epoch", "built", "builder", "generation"))
if built_in == epoch then
  if built == "1" and tonumber(generation) ~= args.broken then return cjson.encode("built") end
  if builder and builder ~= args.worker and is_alive(builder) then return cjson.encode("busy") end
end
if not is_alive(args.worker) then return cjson.encode("busy") end
call("HDEL", hash, "built", "generation")
relist(args.execution)
call("HSET", hash, "epoch", epoch, "builder", args.worker)
call("SADD", K.executions, args.execution)
return cjson.encode("yours")
