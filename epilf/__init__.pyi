from . import models as models
from .batches.run import batch as batch
from .capture.info import info as info
from .capture.loading import load as load
from .capture.saving import save as save
from .disparity.export import export as export
from .disparity.maps import estimate_disparity as estimate_disparity
from .disparity.maps import estimate_maps as estimate_maps
from .disparity.profiling import flops as flops
from .errors import EpilfError as EpilfError
from .lightfield import LightField as LightField
from .metrics.compare import compare as compare
from .metrics.consistency import consistency as consistency
from .metrics.score import score as score
from .render.kinds import draw as draw
from .render.kinds import quilt as quilt
from .render.kinds import refocus as refocus
from .render.view import view as view
from .style.explore import explore as explore
from .style.stylisation import stylize as stylize
from .synthetic.saving import synth as synth
from .training.contest import contest as contest
from .training.run import train as train

__version__: str
