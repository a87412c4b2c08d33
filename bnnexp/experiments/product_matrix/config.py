from typing import Annotated, Literal

from pydantic import Field

from bnnexp.runner.settings import Group, Many, Settings, Text


class ImageKeys(Group):
    dir: Annotated[str | None, Text] = Field(
        description="a folder with FashionMNIST's four files; null looks for them, then downloads them"
    )


class Config(Settings):
    """The covariance of a product of mean-field matrices (depth Figures 1, 3, 4, 5, 9, 10)."""

    leading = ("depth", "activation", "width")
    main_figure = "depth_fig03_linear"

    depth: Many[Annotated[int, Field(ge=1, le=30)]] = Field(
        description="multiplied matrices L; a network has L + 1 hidden layers"
    )
    activation: Many[Literal["linear", "leaky"]] = Field(description="linear, or leaky with slope 0.1")
    width: int = Field(ge=2, le=32, description="units in a hidden layer; a covariance has width⁴ entries")
    epochs: int = Field(ge=2, le=1000, description="the first fits the means alone, the rest the ELBO")
    weight_samples: int = Field(ge=1, le=256, description="draws of the weights for each training batch")
    repeats: int = Field(ge=1, le=100, description="independent trainings of each network")
    samples: int = Field(ge=100, le=100_000, description="sampled products behind each covariance")
    images: int = Field(ge=1, le=300, description="test images at which each leaky network is linearized")
    data: ImageKeys
