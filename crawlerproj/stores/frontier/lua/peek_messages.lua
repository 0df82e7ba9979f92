-- peek_messages.lua: read the next start-URL messages, and leave them where they are.
-- KEYS: queue, removals (hash: `series`, and a message's SHA-1 -> how many such were removed).
-- ARGV: form (list, set or zset), count, a random id, most_counts.
-- Reply: {series, then text, SHA-1 and ordinal of each message}. Safe to repeat.
-- The series, the SHA-1 and the ordinal identify a message. A failover that brings a message back
-- brings back the hash of that moment too, so the message is recognised.
local queue, removals = KEYS[1], KEYS[2]
local form, count, new_series, most_counts = ARGV[1], ARGV[2], ARGV[3], tonumber(ARGV[4])
local texts
if form == "set" then
  texts = redis.call("SRANDMEMBER", queue, count)
else
  texts = redis.call(form == "zset" and "ZREVRANGE" or "LRANGE", queue, 0, count - 1)
end

-- An empty queue has nothing to recognise. One that is never empty must not fill Redis with counts.
local series = redis.call("HGET", removals, "series")
if not series or #texts == 0 or redis.call("HLEN", removals) > most_counts then
  series = new_series
  redis.call("UNLINK", removals)
  redis.call("HSET", removals, "series", series)
end

local reply, ordinals = {series}, {}
for _, text in ipairs(texts) do
  local digest = redis.sha1hex(text)
  ordinals[digest] = (ordinals[digest] or tonumber(redis.call("HGET", removals, digest) or 0)) + 1
  reply[#reply + 1] = {text, digest, ordinals[digest]}
end
return reply
