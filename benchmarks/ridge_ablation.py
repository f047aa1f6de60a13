"""Add ridge's features stepwise on `paper`'s random split, and compare with Table 2 of the GRACE paper."""

import ccsbench

SHAPE_DESCRIPTORS = ["mass_2_3", "surface_area", "polar_surface_area", "rotatable_bonds", "rings"]
STEPS = {
    "mass": ({"descriptors": ["mass"], "use_adduct": False}, "14.14 | 4.94 | 0.9316"),
    "mass, adduct": ({"descriptors": ["mass"]}, "13.59 | 4.71 | 0.9369"),
    "mass^(2/3), adduct": ({"descriptors": SHAPE_DESCRIPTORS[:1]}, "12.83 | 4.40 | 0.9437"),
    "+ surface area": ({"descriptors": SHAPE_DESCRIPTORS[:2]}, "8.80 | 3.36 | 0.9736"),
    "+ polar surface, rotatable bonds, rings": ({"descriptors": SHAPE_DESCRIPTORS}, "8.02 | 3.17 | 0.9780"),
    "all 12": ({}, "7.82 | 3.04 | 0.9791"),
}

if __name__ == "__main__":
    print(
        "| Features | RMSE | MPD | R² | Paper's RMSE | Paper's MPD | Paper's R² |"
        "\n|---|--:|--:|--:|--:|--:|--:|"
    )
    for name, (settings, published) in STEPS.items():
        predictions = ccsbench.train("ridge", "random", settings=settings, edition="paper")
        scores = ccsbench.evaluate(predictions, "random", edition="paper").metrics
        print(f"| {name} | {scores['rmse']:.2f} | {scores['mpd']:.2f} | {scores['r2']:.4f} | {published} |")
