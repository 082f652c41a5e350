#!lua
-- One fenced write to a shard. The line above makes Redis refuse it up front if memory is full.
-- KEYS: the shard's version; then for each board, its sorted set and its hash.
-- ARGV: the base; the new version; then for each board, 1 if it is ranked, a count, and that many
-- player, key pairs.
if (redis.call('GET', KEYS[1]) or '') ~= ARGV[1] then return 0 end
-- A script does not roll back, so a failure below must leave a version that no write builds on.
redis.call('SET', KEYS[1], (string.match(ARGV[1], '^%d+') or '0') .. '+torn')
local at = 3
for board = 2, #KEYS, 2 do
  local members, keys = KEYS[board], KEYS[board + 1]
  local ranked, last = ARGV[at] == '1', at + 1 + 2 * tonumber(ARGV[at + 1])
  for pair = at + 2, last, 2 do
    local player, key = ARGV[pair], ARGV[pair + 1]
    local old = redis.call('HGET', keys, player) or ''
    if old ~= key then
      if ranked and old ~= '' then redis.call('ZREM', members, old .. player) end
      if key == '' then
        redis.call('HDEL', keys, player)
      else
        if ranked then redis.call('ZADD', members, '0', key .. player) end
        redis.call('HSET', keys, player, key)
      end
    end
  end
  at = last + 1
end
redis.call('SET', KEYS[1], ARGV[2])
return 1
