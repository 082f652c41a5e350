-- Returns 0 if a charge is allowed, else the milliseconds until the window ends.
-- KEYS: the account. ARGV: what for; the allowance; the window in milliseconds.
if redis.call('SADD', KEYS[1], ARGV[1]) == 0 then return 0 end
local count = redis.call('SCARD', KEYS[1])
if count == 1 then redis.call('PEXPIRE', KEYS[1], ARGV[3]) end
if count <= tonumber(ARGV[2]) then return 0 end
redis.call('SREM', KEYS[1], ARGV[1])
return math.max(redis.call('PTTL', KEYS[1]), 1)
