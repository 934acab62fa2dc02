// The paper's policy and learner. It protects no words, and edits towards the 10,000 commonest
// words of the source text.
function(service, source, masker=false, open_vocabulary=false) {
  vocabulary: { type: 'wsub_source_words', size: 10000 } + source,
  model+: {
    type: 'wsub_rephraser',
    service: service,
    encoder: {
      type: 'wsub_transformer',
      features: { model_name: 'FacebookAI/roberta-base', layers: [8] },
    },
    masker_dim: if masker then 64 else null,
    open_vocabulary: open_vocabulary,
    protect: { numbers: false, negations: false },
  },
  trainer: {
    type: 'wsub_reinforce',
    optimizer: { type: 'adam', lr: 0.003 },
    num_samples: 4,
    epsilon: 0.01,
    mask_penalty: 0.01,
    num_epochs: 3,
    patience: 2,
  },
}
