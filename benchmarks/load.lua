-- For wrk: posts a file, with a new id in place of its `@id@` each time.
local head, tail, prefix
local count = 0

function init(args)
  head, tail = io.open(args[1]):read("*a"):match("^(.-)@id@(.*)$")
  prefix = args[2]
end

function request()
  count = count + 1
  -- Real ids are random, which costs an index more than ids in order do.
  local id = string.format("%08x-%s-%d", math.random(0, 2 ^ 31), prefix, count)
  return wrk.format("POST", nil, nil, head .. id .. tail)
end

function done(summary, latency)
  local e = summary.errors
  local failed = e.connect + e.read + e.write + e.status + e.timeout
  print(summary.requests, summary.duration, latency:percentile(99), failed)
end
