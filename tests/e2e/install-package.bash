# shellcheck shell=bash
# The package's life, for install-jail to run. The argument is the .deb.
[ $$ = 1 ]
deb=$1
cd /

# Usage: as USER COMMAND...
as() {
    setpriv --reuid "$1" --regid "$(id -g "$1")" --init-groups --reset-env "${@:2}"
}

# Usage: exits STATUS COMMAND...
exits() {
    local status=0
    "${@:2}" || status=$?
    [ "$status" = "$1" ]
}

# The host may have it installed, and rebuilding the index of manuals takes long.
dpkg --purge matrixd
rm -rf /var/lib/matrixd /var/lib/man-db/auto-update

dpkg --install "$deb"
id -nG matrixd | grep -w video
findings=$(systemd-analyze verify --man=no matrixd.service 2>&1)
[[ $findings != *matrixd* ]]
[ ! -e /etc/systemd/system/multi-user.target.wants/matrixd.service ]
useradd --create-home --base-dir /var/tmp --groups matrixd test-member
useradd --create-home --base-dir /var/tmp test-outsider

# What systemd does for the unit.
install -d -o matrixd -m 700 /var/lib/matrixd
install -d -o matrixd -m 755 /run/matrixd
unit=/usr/lib/systemd/system/matrixd.service
mkfifo /run/log
as "$(sed -n 's/^User=//p' $unit)" sh -c "exec 2>&1; echo \$\$; exec $(sed -n 's/^ExecStart=//p' $unit)" >/run/log &
exec 4</run/log
read -r daemon <&4
read -r line <&4
[[ $line == *"listening at /run/matrixd/matrixd.sock"* ]]

demo=(/usr/share/matrixd/jobs/demo/run --rounds 1 --format json)
verdict='[.cases[].parity] == ["passed", "passed", "failed"]'
exits 1 as test-member "${demo[@]}" >/run/report.json
jq -e "$verdict" /run/report.json
[ "$(stat -c %U /var/lib/matrixd/jobs/1)" = matrixd ]
exits 4 as test-outsider matrixctl status
exits 1 as test-outsider matrixd -- "${demo[@]}" >/run/report.json
jq -e "$verdict" /run/report.json
kill "$daemon"
wait $!

echo "max_builds: 3" >>/etc/matrixd/config.yaml
dpkg --install "$deb"
dpkg --remove matrixd
grep -x "max_builds: 3" /etc/matrixd/config.yaml
dpkg --purge matrixd
[ -z "$(find /etc/matrixd /usr/bin/matrix{d,ctl,-*} /usr/{lib,share}/matrixd 2>/dev/null)" ]
[ -s /var/lib/matrixd/matrix.db ]
: finished
