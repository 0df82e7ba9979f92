-- remove_messages.lua: remove the start-URL messages that peek_messages.lua has returned.
-- KEYS: queue, removals, rejected (list).
-- ARGV: form, most_rejected, then series, text, ordinal and rejection (JSON, or "") of each message.
-- Reply: nothing. Safe to repeat: a reader that was frozen cannot remove a later, equal message.
local queue, removals, rejected = KEYS[1], KEYS[2], KEYS[3]
local form, most_rejected = ARGV[1], ARGV[2]
local current_series = redis.call("HGET", removals, "series")

for at = 3, #ARGV, 4 do
  local series, text, ordinal, rejection = unpack(ARGV, at, at + 3)
  local digest = redis.sha1hex(text)
  local removed = tonumber(redis.call("HGET", removals, digest) or 0)
  if series == current_series and tonumber(ordinal) == removed + 1 then
    if form == "list" then
      redis.call("LREM", queue, 1, text)
    else
      redis.call(form == "set" and "SREM" or "ZREM", queue, text)
    end
    redis.call("HSET", removals, digest, ordinal)
    if rejection ~= "" then
      redis.call("RPUSH", rejected, rejection)
      redis.call("LTRIM", rejected, -most_rejected, -1)
    end
  end
end
