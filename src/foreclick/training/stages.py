"""Running one stage of any language model's training, from its last whole checkpoint."""

import logging
from collections.abc import Callable
from functools import partial

from accelerate import PartialState
from transformers import PrinterCallback, Trainer
from trl.trainer.sft_trainer import SFTTrainer

from foreclick.training.folder import RunFolder
from foreclick.training.monitor import Monitor

_log = logging.getLogger(__name__)


class QuietSftTrainer(SFTTrainer):
    def _send_telemetry(self) -> None:
        """TRL would report each run to Hugging Face."""


def on_main_process(processes: PartialState, write: Callable[[], object]) -> None:
    processes.wait_for_everyone()
    if processes.is_main_process:
        write()
    processes.wait_for_everyone()


def run_stage(trainer: Trainer, folder: RunFolder, stage: str, processes: PartialState) -> None:
    if not trainer.args.max_steps:
        return
    on_main_process(processes, partial(folder.rewind, stage))
    trainer.remove_callback(PrinterCallback)
    trainer.add_callback(Monitor(folder, stage))
    checkpoint = folder.last_checkpoint(stage)
    if checkpoint and trainer.is_world_process_zero():
        _log.warning("Resuming from %s.", checkpoint)
    try:
        trainer.train(resume_from_checkpoint=str(checkpoint) if checkpoint else None)
    except KeyboardInterrupt:
        _log.warning("Stopped. The same command resumes from the last checkpoint.")
        raise
