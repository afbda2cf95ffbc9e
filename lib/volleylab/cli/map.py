"""``volleylab map``: put an Eedn network on TrueNorth cores, run it, and export it."""

import argparse
from typing import Any

from ..eedn.settings import PRESETS
from ..errors import InputError
from .common import Report, add_cores, add_data, command, load_data, read_data

RANC_IMAGES = 10


def add(commands: Any) -> None:
    parser = command(commands, "map", run, "map an Eedn network onto TrueNorth cores; simulate or export it")
    source = parser.add_mutually_exclusive_group(required=True)
    source.add_argument("file", nargs="?", metavar="FILE", help="a saved Eedn model")
    source.add_argument("--preset", choices=PRESETS, help="an untrained architecture, to see its cost")
    add_cores(parser)
    add_data(parser)
    parser.add_argument(
        "--images",
        type=int,
        metavar="N",
        help=f"run the first N test images through the chip (default all; {RANC_IMAGES} with --ranc)",
    )
    parser.add_argument("--ranc", metavar="DIR", help="write RANC's input.json and config.json there")
    parser.add_argument("--nir", metavar="FILE", help="write the network in NIR")


def _subject(args: argparse.Namespace) -> tuple[Any, Any]:
    """The network, and the images to run if any option calls for some."""
    from .. import datasets, eedn, storage

    if args.images is not None and args.images < 1:
        raise InputError(f"--images is {args.images}, but must be at least 1.")
    wanted = args.data is not None or args.ranc or args.images
    if args.file is not None:
        if args.cores is not None:
            raise InputError("--cores designs the layers of a --preset, but a saved model has its own.")
        network = storage.load(args.file)
        images = read_data(args, network.schema) if wanted else None
    elif wanted:
        train, images = load_data(args)
        schema = datasets.Schema.learn(train)
        layers = eedn.preset_for(args.preset, schema, len(train), args.cores).layers
        network = eedn.Network.untrained(layers, schema)
    else:
        layers, _, shape = eedn.preset(args.preset, cores=args.cores)
        network, images = eedn.Network.random(layers, shape), None
    return network, images and images[: args.images or (RANC_IMAGES if args.ranc else None)]


def _simulation(network: Any, activity: Any, images: Any, trained: bool) -> Report:
    from ..datasets import measure

    values = {
        "images": activity.images,
        **{
            name: getattr(activity, name).sum() / activity.images
            for name in ("spikes", "synaptic_events", "hops", "crossings")
        },
        **{name: getattr(activity, name) for name in ("static_joules", "dynamic_joules", "estimated_joules")},
        "votes_equal": bool((activity.votes == network.votes(images)).all()),
    }
    lines = [
        f"Ran {activity.images:,} images of {images.name}; the chip's votes "
        + ("equal the network's." if values["votes_equal"] else "DIFFER from the network's."),
        f"Each image takes {values['spikes']:,.0f} spikes, {values['synaptic_events']:,.0f} synaptic events "
        f"and {values['hops']:,.0f} hops, of which {values['crossings']:,.0f} cross between chips.",
        f"Energy for an image, estimated from second-hand figures: {1e6 * activity.dynamic_joules:,.3g} uJ for that "
        f"activity, and {1e6 * activity.static_joules:,.0f} uJ for the chips' idle power.",
        "That leaves out the transduction, the host, and spikes on their way in and out.",
    ]
    if trained and images.labels is not None:
        scores = measure(activity.votes.argmax(1), network.schema.targets(images))
        values |= scores
        lines.append(f"The chip has {scores}.")
    return Report(values, "\n".join(lines))


def _table(columns: dict[str, Any]) -> str:
    cells = [
        [name.replace("_", " "), *(format(value, ".0%" if name == "fill" else ",.0f") for value in values)]
        for name, values in columns.items()
    ]
    aligned = [[cell.rjust(max(map(len, column))) for cell in column] for column in cells]
    return "\n".join("  ".join(row) for row in zip(*aligned, strict=True))


def run(args: argparse.Namespace) -> Report:
    from .. import truenorth

    network, images = _subject(args)
    chip = truenorth.allocate(network, images)
    activity = images and truenorth.simulate(chip, images, network.transduce)
    layers = truenorth.layer_usage(chip, activity)
    values = {"cores": chip.cores, "chips": chip.chips, "latency": chip.latency, "layers": layers}
    lines = [
        _table(layers),
        f"{chip.cores:,} cores on {chip.chips} chip{'s' * (chip.chips > 1)} for {network.schema.layout} "
        f"inputs, with a latency of {chip.latency} ticks. Layer 0 holds the input splitters.",
    ]
    if activity:
        report = _simulation(network, activity, images, trained=args.file is not None)
        values |= report.values
        lines.append(report.text)
    if args.ranc:
        truenorth.write_ranc(chip, network.transduce(images), args.ranc)
        values["output_classes"] = network.schema.labels(chip.output_class)
        lines.append(
            f"Wrote input.json and config.json in {args.ranc}: run {len(images) + chip.latency} ticks."
        )
    if args.nir:
        truenorth.write_nir(network, args.nir)
        lines.append(f"Wrote {args.nir}.")
    return Report(values, "\n".join(lines))
