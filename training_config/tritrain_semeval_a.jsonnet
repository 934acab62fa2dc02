// Subtask A: two fine-tuned RoBERTas and a linear model, with thresholds for the class balance of
// the test text. A fold of the training file is the development data, as the trial set's negatives
// often read as suggestions.
local m = import 'members.libsonnet';

local tuned(name, frozen, learning) = m.tuned_classes(m.tuned(name, frozen, learning)) {
  schedule+: { epochs: 2, batch_size: 16, max_pieces: 400000 },
};

(import 'suggestions.libsonnet').a + {
  dataset_reader+: { distinct: true },
  train_data_path+: '#0.12:',
  validation_data_path: 'semeval9/V1.4_Training.csv#:0.12',
  unlabelled:: self.test_text,
  model+: {
    members: [
      tuned('FacebookAI/roberta-large', 16, 3),
      tuned('FacebookAI/roberta-base', 6, 6),
      m.pooled([m.pieces('FacebookAI/roberta-large', [16])]),
    ],
    vote: 'mean',
    weights: [1, 1, 0.5],
  },
  trainer+: {
    bootstrap: false,
    retune: false,
    target+: { thresholds: true, balance: 'estimate' },
    num_rounds: 1,
  },
}
