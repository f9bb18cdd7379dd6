# x86_64, 47 bytes
   0:  vmovss (%rdx),%xmm2
   4:  mov    %edi,%edx
   6:  vmovss (%rsi,%rdx,4),%xmm0
   b:  vmovss 0x0(%rip),%xmm1        # 13 <kernel+0x13>
  13:  mov    $0xfb,%eax
  18:  nopl   0x0(%rax,%rax,1)
  20:  vfmadd132ss %xmm2,%xmm1,%xmm0
  25:  dec    %eax
  27:  jne    20 <kernel+0x20>
  29:  vmovss %xmm0,(%rcx,%rdx,4)
  2e:  ret
