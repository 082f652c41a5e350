-- Makes a generation live if it still has the claim.
-- KEYS: the claim; the catalog. ARGV: the generation; its catalog.
if redis.call('GET', KEYS[1]) ~= ARGV[1] then return 0 end
redis.call('SET', KEYS[2], ARGV[2])
return redis.call('DEL', KEYS[1])
