# shellcheck shell=bash
# Chromium: bin/chromium.

if command -v chromium >/dev/null; then
  launcher chromium "$(command -v chromium)"
else
  unpack_debian chromium fonts-dejavu-core
  printf '<fontconfig><dir>%s</dir><cachedir>%s</cachedir></fontconfig>\n' "$PWD/debian/usr/share/fonts" "$PWD/fonts-cache" >fonts.conf
  # One library is found by a path that is compiled in.
  for library in debian/usr/lib/*-linux-*/pulseaudio/*.so; do
    if [[ -e $library ]]; then ln -s "pulseaudio/${library##*/}" "${library%/pulseaudio/*}/"; fi
  done
  launcher chromium env "FONTCONFIG_FILE=$PWD/fonts.conf" "$PWD/debian/usr/lib/chromium/chromium"
fi
bin/chromium --version >/dev/null
