#!lua
-- One fenced write to a shard. The line above makes Redis refuse it up front if memory is full.
-- KEYS: the shard's version; then for each board, its sorted set and each player's hash.
-- ARGV: the base; the new version; then for each board, 1 if it is ranked, a count, and that many
-- player, key pairs.
if (redis.call('GET', KEYS[1]) or '') ~= ARGV[1] then return 0 end
-- A script does not roll back, so a failure below must leave a version that no write builds on.
redis.call('SET', KEYS[1], (string.match(ARGV[1], '^%d+') or '0') .. '+torn')
local at, key_at = 3, 2
while at < #ARGV do
  local members = KEYS[key_at]
  local ranked, last = ARGV[at] == '1', at + 1 + 2 * tonumber(ARGV[at + 1])
  for pair = at + 2, last, 2 do
    key_at = key_at + 1
    local keys, player, key = KEYS[key_at], ARGV[pair], ARGV[pair + 1]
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
  at, key_at = last + 1, key_at + 1
end
redis.call('SET', KEYS[1], ARGV[2])
return 1
