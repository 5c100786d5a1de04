# Lists each place where the input lacks or changes what $golden has. It may have more members.
def beyond($golden; $place):
    if [type, ($golden | type)] == ["object", "object"] then
        ($golden | keys[]) as $key
        | if has($key) then .[$key] | beyond($golden[$key]; "\($place).\($key)") else "\($place).\($key) is gone" end
    elif [type, ($golden | type)] == ["array", "array"] and length == ($golden | length) then
        range(length) as $index | .[$index] | beyond($golden[$index]; "\($place)[\($index)]")
    elif . != $golden then "\($place) is \(tojson), not \($golden | tojson)"
    else empty end;
beyond($golden[0]; "")
