subdir('selfcheck')
subdir('timing')
subdir('trace')
subdir('verify')
