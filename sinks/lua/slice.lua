-- What a shard holds around a point.
-- KEYS: its version; its sorted set. ARGV: the point; how many before it; how many from it on.
local ahead = redis.call('ZLEXCOUNT', KEYS[2], '-', '(' .. ARGV[1])
local first, last = math.max(ahead - ARGV[2], 0), ahead + ARGV[3] - 1
local members = first <= last and redis.call('ZRANGE', KEYS[2], first, last) or {}
return {redis.call('GET', KEYS[1]) or '', redis.call('ZCARD', KEYS[2]), ahead, members}
