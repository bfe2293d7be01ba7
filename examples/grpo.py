"""Train a small language model with TRL's `GRPOTrainer` on arena tasks, on one CPU core in a few minutes.

It needs the extras arena and train. Each rollout starts one action before the end of its task. The model
cannot call tools, so it first learns from demonstrations of other tasks. docs/rl.md explains the rest.
"""

import argparse
import asyncio
import random
import tempfile

import torch
from datasets import Dataset
from transformers import AutoModelForCausalLM, AutoTokenizer, PrinterCallback
from trl import GRPOConfig, GRPOTrainer

import foreclick
from foreclick.trl import environment_factory, make_rows

TASKS = ["map.phone-of.*", "map.move-saved-place.*"]  # One ends with an answer, and one with a write.
MAX_CHARS, TRAINED_LAYERS = 1200, 8

# It leaves out the tools' descriptions, which would be a third of each prompt.
CHAT_TEMPLATE = (
    "{% for message in messages %}<|im_start|>{{ message.role }}\n{{ message.content or '' }}"
    "{% for call in message.tool_calls or [] %}<call>{{ call.function | tojson }}</call>{% endfor %}"
    "<|im_end|>\n{% endfor %}{% if add_generation_prompt %}<|im_start|>assistant\n{% endif %}"
)
RESPONSE_TEMPLATE = {
    "defaults": {"role": "assistant"},
    "start_anchor": "<|im_start|>assistant\n",
    "fields": {
        "tool_calls": {
            "open": "<call>",
            "close": "</call>",
            "repeats": True,
            "content": "json",
            "transform": {"type": "function", "function": "{content}"},
        },
        "content": {"close_pattern": r"<\|im_end\|>\s*", "content": "text"},
    },
}


class RecordingTrainer(GRPOTrainer):
    """Keeps each rollout's reward and advantage in `rollouts`, and prints them."""

    rollouts = ()

    def _generate_and_score_completions(self, inputs):
        batch = super()._generate_and_score_completions(inputs)
        texts = self.processing_class.batch_decode(batch["completion_ids"])
        print(f"Step {self.state.global_step + 1}, {inputs[0]['task']}:")
        for each, advantage, text in zip(self.environments, batch["advantages"].tolist(), texts, strict=True):
            self.rollouts += ((reward := each.get_reward(), advantage),)
            print(f"  reward {reward}  advantage {advantage:+.2f}  {text.partition('<|im_end|>')[0]!r:.110}")
        return batch


def load_tokenizer(name):
    tokenizer = AutoTokenizer.from_pretrained(name)
    tokenizer.chat_template, tokenizer.response_template = CHAT_TEMPLATE, RESPONSE_TEMPLATE
    return tokenizer


def demonstration(environment, row, action):
    """Return the prompt that the trainer would make of a row, and the turn that takes the action."""
    *earlier, last = row["prompt"]
    prompt = [*earlier, last | {"content": environment.reset(**row)}]
    call = {"type": "function", "function": {"name": "act", "arguments": {"action": action}}}
    return prompt, {"role": "assistant", "tool_calls": [call]}


async def next_actions(rows):
    """Ask the reference what follows each row's actions."""
    tasks, actions = {each.id: each for each in foreclick.load_tasks("arena", only=TASKS)}, []
    async with foreclick.Browser() as browser:
        for row in rows:
            async with browser.episode(tasks[row["task"]]) as episode:
                await episode.play("reference")
                actions.append(str(episode.trajectory().steps[len(row["actions"])].action))
    return actions


def warm_up(model, tokenizer, demonstrations, steps, rate):
    """Teach the turns by supervised learning, one at a step."""
    optimizer = torch.optim.AdamW([each for each in model.parameters() if each.requires_grad], rate)
    schedule = torch.optim.lr_scheduler.LinearLR(optimizer, 1, 0.1, steps)
    for step in range(steps):
        prompt, turn = demonstrations[step % len(demonstrations)]
        given = tokenizer.apply_chat_template(prompt, add_generation_prompt=True)["input_ids"]
        whole = torch.tensor(tokenizer.apply_chat_template([*prompt, turn])["input_ids"])
        wanted = whole[len(given) :]
        logits = model(whole[None, :-1], logits_to_keep=len(wanted)).logits[0]
        (loss := torch.nn.functional.cross_entropy(logits, wanted)).backward()
        optimizer.step()
        schedule.step()
        optimizer.zero_grad()
    print(f"Warmed up for {steps} steps on {len(demonstrations)} demonstrations. Last loss: {loss:.3f}.")


def train(model, tokenizer, factory, rows, steps, group=4, room=48):
    """Take GRPO steps. Return each rollout's reward and advantage, and how many weight tensors changed."""
    before = {name: each.detach().clone() for name, each in model.named_parameters() if each.requires_grad}
    with tempfile.TemporaryDirectory() as folder:
        config = GRPOConfig(
            folder,
            max_steps=steps,
            num_generations=group,
            per_device_train_batch_size=group,
            max_completion_length=room,  # Enough for one call. The rollout is then graded as it stands.
            max_tool_calling_iterations=1,
            learning_rate=1e-5,
            weight_decay=0,  # So only an advantage can change a weight.
            gradient_checkpointing=False,
            bf16=False,
            use_cpu=True,
            disable_tqdm=True,
            save_strategy="no",
            report_to="none",
        )
        trainer = RecordingTrainer(
            model,
            args=config,
            train_dataset=Dataset.from_list(rows),
            processing_class=tokenizer,
            environment_factory=factory,
        )
        trainer.remove_callback(PrinterCallback)
        trainer.train()
    changed = sum(not torch.equal(old, model.get_parameter(name)) for name, old in before.items())
    rewards = [reward for reward, _ in trainer.rollouts]
    print(
        f"{rewards.count(1)} of {len(rewards)} rollouts passed, and {rewards.count(None)} were unscored. "
        f"{sum(bool(advantage) for _, advantage in trainer.rollouts)} advantages were not zero. "
        f"{changed} of {len(before)} trained weight tensors changed."
    )
    return trainer.rollouts, changed


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-135M-Instruct")
    parser.add_argument("--warm-up", type=int, default=36, help="steps of supervised learning")
    parser.add_argument("--steps", type=int, default=4, help="steps of GRPO, each on one group")
    flags = parser.parse_args()
    torch.set_num_threads(1)
    torch.manual_seed(0)
    tokenizer = load_tokenizer(flags.model)
    model = AutoModelForCausalLM.from_pretrained(flags.model, dtype=torch.float32).requires_grad_(False)
    model.model.layers[-TRAINED_LAYERS:].requires_grad_(True)
    shown = make_rows("arena", split="train", only=TASKS, limit=12, policy="reference", last=1)
    rows = make_rows("arena", split="unseen-instances", only=TASKS, limit=4, policy="reference", last=1)
    with environment_factory("arena", max_chars=MAX_CHARS) as factory:
        pairs = zip(shown, asyncio.run(next_actions(shown)), strict=True)
        demonstrations = [demonstration(factory(), row, action) for row, action in pairs]
        random.Random(0).shuffle(demonstrations)
        warm_up(model, tokenizer, demonstrations, flags.warm_up, 3e-4)
        train(model, tokenizer, factory, rows, flags.steps)


if __name__ == "__main__":
    main()
