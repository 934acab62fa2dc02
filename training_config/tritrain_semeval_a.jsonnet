// Subtask A: three fine-tuned RoBERTas, with thresholds for the class balance of the test text.
local m = import 'members.libsonnet';

local member = m.fine_tuned {
  warm_trainer: self.trainer { optimizer+: { lr: 1e-5 }, learning_rate_scheduler:: null, num_epochs: 1 },
  replay: 800,
};

(import 'suggestions.libsonnet').a + {
  dataset_reader+: { distinct: true },
  unlabelled:: self.test_text,
  model+: { members: std.repeat([member], 3), vote: 'mean' },
  trainer+: {
    bootstrap: false,
    target+: { thresholds: true, balance: 'estimate' },
    num_rounds: 1,
  },
}
