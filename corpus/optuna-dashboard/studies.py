"""Runs in the app's own environment, in its state."""

import optuna
import optuna_dashboard

STORAGE = "sqlite:///studies.db"
BEST = {
    "kiln-schedule": {"peak_degrees": 1220, "hold_minutes": 15},
    "glaze-recipe": {"silica_grams": 300, "feldspar_grams": 450},
    "saw-feed": {"blade_speed": 900, "feed_rate": 40},
    "wheel-tension": {"drive_side": 120, "other_side": 80},
    "watering": {"litres": 12, "hours_apart": 36},
}

for seed, (name, best) in enumerate(BEST.items()):
    sampler = optuna.samplers.RandomSampler(seed)
    study = optuna.create_study(study_name=name, storage=STORAGE, sampler=sampler)
    study.set_user_attr("site", "Fernhill Workshop")
    for _ in range(12):
        trial = study.ask()
        errors = [
            trial.suggest_int(key, value // 2, value * 3 // 2) / value - 1 for key, value in best.items()
        ]
        study.tell(trial, sum(error**2 for error in errors))
    study.ask()  # A running trial can be finished from the dashboard.
    optuna_dashboard.save_note(study, f"Trial {study.best_trial.number} is the best so far. Repeat it first.")
