#!/usr/bin/env bash
# usage: docs/images/gallery.sh [DECK ...]
# Makes the pictures of reference/examples.md, for all the example decks or for some, such as sod.
# It needs curlew and ffmpeg on the PATH. Each deck is run into $RUNS/DECK, by default under
# out/examples, unless it has run to its end there.
set -euo pipefail

here=$(realpath "$(dirname "$0")")
runs=${RUNS:-$here/../../out/examples}
wanted=" $* "

# Runs a deck, and makes it the one that the next pictures are of.
deck() {
    local file=$here/../../inputs/$1.yaml
    name=${1##*/} count=0
    [[ $wanted == "  " || $wanted == *" $name "* ]] || return 1
    if grep -q '^sweep:' "$file"; then
        curlew sweep "$file" "output.dir=$runs/$name" "${@:2}" || exit
    elif ! grep -qs '"status": *"complete"' "$runs/$name/summary.json"; then
        curlew run "$file" --resume "output.dir=$runs/$name" "${@:2}" || exit
    fi
}

# draw COMMAND [SNAPSHOT] OPTION... saves gallery/DECK_1.png, DECK_2.png and so on. ffmpeg only
# stores the picture with a palette, which takes less space.
draw() {
    local command=$1 source=$runs/$name
    shift
    if [[ ${1:-} =~ ^[0-9]+$ ]]; then
        source+=$(printf '/snapshots/snapshot_%06d.h5' "$1")
        shift
    fi
    curlew "$command" "$source" --size 320 "$@" -o "$runs/picture.png" >/dev/null
    ffmpeg -nostdin -loglevel error -y -i "$runs/picture.png" -compression_level 9 \
        -vf 'split[a][b];[a]palettegen=reserve_transparent=0[p];[b][p]paletteuse=dither=none' \
        "$here/gallery/${name}_$((count += 1)).png"
}
render() { draw render "$@"; }
plot() { draw plot --size 400 "$@"; }

mkdir -p "$here/gallery"
wide=(--size 720)

if deck waves/acoustic_layers; then
    render 7 --size 440
    plot --receivers --range -0.02,0.02 --size 320
fi
if deck waves/elastic; then
    render 6 --field P
    render 6 --field S
fi
if deck waves/kdv; then
    plot --fields
    plot --fields --image
fi
if deck gas/sod; then
    plot --fields --columns rho,velocity,pressure --time 0.24,0.25 --size 240
fi
if deck gas/kelvin_helmholtz; then
    render --field rho
    plot --columns mixing --log
fi
if deck gas/orszag_tang; then
    render 10 --field pressure --colormap inferno
    plot --columns div_B
fi
if deck gas/jeans; then
    render --field rho --colormap inferno --contour-field phi
    plot --columns contrast --log
fi
if deck flow/dam_break; then
    render 6 --field h
    render --field h --arrows hu,hv
fi
if deck flow/vortex_dye; then
    render 6 --field w --contour-field psi
    render --field dye
fi
if deck materials/cahn_hilliard output.history_every=10; then
    render
    plot --columns F
fi
if deck materials/cahn_hilliard_3d; then
    render
    plot --columns F
fi
if deck materials/composite; then
    render --field T --colormap inferno --contours 20
    render --field gradient
fi
if deck materials/conduction; then
    render 9 --colormap inferno --contours --size 480
    plot --columns heat_in,heat_out --size 320
fi
if deck reactions/spiral; then
    render 4
    render
fi
if deck reactions/kuramoto_sivashinsky; then
    plot --fields --image
    plot --columns energy
fi

if deck flow/taylor_green; then
    render --field Q --slice z=0.4 --size 360
    plot --spectra --time 2,12 --size 360
fi
if deck flow/channel; then
    render --field u --slice y=1.6 "${wide[@]}"
    plot --averages --columns U,ww,uw --size 220
fi
if deck flow/rayleigh_benard; then
    render --field T --colormap coolwarm "${wide[@]}"
    plot --averages --size 320
fi
if deck flow/heated_cavity; then
    render --field T --colormap coolwarm --contours
    plot --columns Nu
fi
if deck flow/cylinder; then
    render --field vorticity "${wide[@]}"
    plot --columns force_x,force_y --time 0.1,8 --size 320
fi
if deck flow/sphere; then
    render --field T --colormap inferno --arrows --size 560
fi

if deck burgers; then
    plot --fields
fi
if deck burgers_sweep; then
    plot --fields
fi
if deck diffusion; then
    render --colormap inferno --contours --size 480
fi
if deck gray_scott; then
    render 3 --field v
    render --field v
fi
if deck curl_inversion; then
    render --field param_w
    render --field spatial_u
fi
if deck flow_taylor_green; then
    render --arrows
    plot --columns energy --log
fi
if deck flow_shear_layer; then
    render 6 --range -10,10
    render --range -10,10
fi
if deck flow_turbulence 'output.spectra={of: [u, v], interval: 2}'; then
    render
    plot --spectra --size 360
fi
if deck flow_cavity; then
    render --field psi --contours
    render --field u --slice x=0.5
fi
if deck flow_cylinder 'drills=[{fault: nan, rank: 0, step: 700}]'; then
    render "${wide[@]}"
    plot --columns wake.v,energy --size 280
fi
if deck flow_gyre; then
    render --field psi --contours
    render --field v
fi
