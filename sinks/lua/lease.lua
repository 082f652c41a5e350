-- Takes, renews or gives up a lease, unless another holds it.
-- KEYS: the lease. ARGV: the holder; for how many milliseconds.
if (redis.call('GET', KEYS[1]) or ARGV[1]) ~= ARGV[1] then return 0 end
if ARGV[2] == '0' then redis.call('DEL', KEYS[1]) return 1 end
redis.call('SET', KEYS[1], ARGV[1], 'PX', ARGV[2])
return 1
