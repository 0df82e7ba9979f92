-- admit.lua: queue the tasks that are not seen yet, up to max_pages and within the budgets.
-- Args: worker, execution, generation, scope_moved, most_sitemaps, tasks: [id, site, domain, depth,
-- rest, counts toward max_pages, is a sitemap, is a message's, not before].
-- Reply: false if the generation is not current. Safe to repeat.
-- A seen task that arrives with a smaller depth takes that depth. If it is recorded already it is
-- reopened, so that its links get smaller depths too; its worker then finds the record and sends no
-- request.
local execution, generation = args.execution, args.generation
if not is_current(execution, generation) then return cjson.encode(false) end
local hash, tasks = K.execution(execution), K.tasks(execution)
local counters = call("HMGET", hash, "admitted", "max_pages", "pool")
local admitted, max_pages = tonumber(counters[1]), tonumber(counters[2])
local shared = counters[3]
local opened, capped, woken = 0, false, {}

for _, task in ipairs(args.tasks) do
  local id, site, domain, depth, rest, counts, sitemap, message, not_before = unpack(task)
  local entry = call("HGET", tasks, id)
  if not entry and counts and admitted >= max_pages then
    capped = true
  elseif not entry and counts and shared
    and not spend(execution, site, domain, depth == 0 and opens_its_site(execution, site, rest)) then
    defer_task(execution, site, id, depth, rest, max_pages)
  elseif not entry and sitemap and call("HINCRBY", hash, "sitemaps", 1) > args.most_sitemaps then
    -- The sitemap is dropped, because indexes of indexes could go on for ever.
  elseif not entry or depth < depth_of(entry) then
    local _, attempts, deaths = split_entry(entry or "")
    if not entry and counts then admitted = admitted + 1 end
    -- A message's request brings its own room, so it has its place in the order and the progress.
    if not entry and message then admitted, max_pages = admitted + 1, max_pages + 1 end
    if shared and not entry then drop_deferred(execution, site, id) end
    save_entry(execution, id, depth, attempts or 0, deaths or 0, rest)
    if attempts then
      call("ZADD", K.queue(execution, site), "XX", depth * PER_DEPTH + admitted, id)
    else
      if not_before > now then
        call("ZADD", K.later(execution, site), not_before, id)
      else
        call("ZADD", K.queue(execution, site), depth * PER_DEPTH + admitted, id)
      end
      opened, woken[site] = opened + 1, true
    end
  end
end

call("HSET", hash, "admitted", admitted, "max_pages", max_pages)
call("HINCRBY", hash, "open", opened)
if capped then call("HSET", hash, "capped", 1) end
if args.scope_moved then call("HINCRBY", hash, "revision", 1) end
for site in pairs(woken) do
  call("SADD", K.all_sites(execution), site)
  wake_site_queue(execution, generation, site, args.worker)
end
if opened > 0 then relist(execution) end
return cjson.encode(true)
