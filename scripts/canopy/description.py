"""What the built-in model says of itself."""

from dataclasses import asdict

from cocoascout.models.canopy.cells import CNN
from cocoascout.models.canopy.model import FEATURES, CanopySettings
from cocoascout.models.canopy.windows import VIT
from cocoascout.models.manifest import DataSource, Manifest
from scripts.canopy.scenes import M_PER_PX

MANIFEST = Manifest(
    name="canopy",
    kind="canopy",
    classes=("healthy", "declining"),
    threshold=0.5,
    m_per_px=M_PER_PX,
    max_m_per_px=0.2,
    preprocessing=asdict(CanopySettings(FEATURES, pass_mark=0.15, fading_share=0.25)),
    backbones=(CNN, VIT),
    description="Finds yellow, brown, thinning or leafless tree crowns from above. It says where to go and look.",
    training_data=(
        DataSource(
            "canopy-broadleaf",
            "88 frames of closed forest from two flights, with boxes on dead or sick crowns.",
            "Huoditang forestry field project, Roboflow ccs-workspace-1dust/disease_tree_recogniton, CC BY 4.0.",
        ),
        DataSource(
            "canopy-larch",
            "106 frames from four sites, with every crown graded.",
            "Forest Damages: Larch Casebearer, Swedish Forest Agency 2021, CDLA-Permissive.",
        ),
        DataSource(
            "orthomosaics",
            "Smallholdings in Zanzibar and the Philippines, and a part of Kampala. Model-labelled.",
            "OpenAerialMap and the Open Imagery Network's contributors, CC BY 4.0.",
        ),
        DataSource(
            "palms",
            "30 ha of oil palm, with boxes on the palms. The rest is model-labelled.",
            "Roboflow seipppp/palm-tree-detection-v2, CC BY 4.0.",
        ),
        DataSource(
            "dead-crowns",
            "17 scenes of dead and browning crowns over soil, litter and scrub. Model-labelled.",
            "deadtrees.earth contributors, CC BY 4.0.",
        ),
        DataSource(
            "open-woods",
            "82 plots of savanna, scrub and dry forest at five sites. Model-labelled.",
            "NEON, through Weinstein et al.'s NeonTreeEvaluation, CC BY 4.0.",
        ),
        DataSource(
            "crown-crops",
            "Dead and living crowns, which were pasted into the other pictures.",
            "NEON imagery, labelled by Ben Weinstein (DeepTreeAttention), MIT.",
        ),
        DataSource("cocoa-seedlings", "Six tiles of a new planting, with no crowns.", "Michael Mensah Ofeor, MIT."),
        DataSource("earthworks", "Seven frames of soil and grass.", "OpenDroneMap's caliterra sample, CC0."),
        DataSource(
            "flight-autumn",
            "Five photos of leafless, brown and yellow trees over litter. Model-labelled.",
            "OpenDroneMap's garfield_msp sample, CC0.",
        ),
        DataSource("flight-brighton", "Eight photos of a park. Model-labelled.", "Piero Toffanin 2017, BSD-2-Clause."),
        DataSource(
            "simulated",
            "Crowns pasted in, gaps cut and foliage painted yellow in those pictures, each with sound controls; and "
            "cocoa farms painted by cocoascout.",
        ),
    ),
    limits=(
        "It has never seen real cocoa from the air, and its accuracy there is unmeasured.",
        "It cannot tell swollen shoot from mirids, drought, or a shade tree that has shed its leaves.",
        "It cannot see infected trees that still look well, or any under a shade tree.",
        "It misses most dead tops under 2 m across, and can miss a single sick tree that its neighbours overhang.",
        "Thinning with no change of colour shows only in fine detail. In coarse or heavily compressed pictures it "
        "misses about half of it, on simulated farms.",
        "A frame that is evenly yellow, with no green leaf among the yellow, can pass for evening light.",
        "Trees in blossom, yellow-green crowns, heaps of brash and the shadows of bare trees can be flagged.",
        "It does not tell cocoa from other trees: its hectares of crowns are of all trees but palms and bananas.",
    ),
)
