-- Counts a shard's members before some keys, and says which of its own members have gone.
-- KEYS: its version; its sorted set. ARGV: a count; that many keys, each after a "("; the members.
local count, ahead, moved = tonumber(ARGV[1]), {}, {}
for at = 1, count do ahead[at] = redis.call('ZLEXCOUNT', KEYS[2], '-', ARGV[1 + at]) end
if #ARGV > count + 1 then
  for at, score in ipairs(redis.call('ZMSCORE', KEYS[2], unpack(ARGV, count + 2))) do
    if not score then moved[#moved + 1] = at - 1 end
  end
end
return {redis.call('GET', KEYS[1]) or '', redis.call('ZCARD', KEYS[2]), ahead, moved}
